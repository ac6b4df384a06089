analyzer_sources += files(
  'addresses.c',
  'anonymise_events.c',
  'anonymise_learn.c',
  'anonymise_text.c',
  'locations.c',
  'names.c',
  'pack.c',
  'public_names.c',
  'writer.c',
)
