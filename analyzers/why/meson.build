analyzer_sources += files(
  'calls.c',
  'conclude.c',
  'conclude_odd_ones.c',
  'conclude_why_not.c',
  'costs.c',
  'errors.c',
  'host.c',
  'host_devices.c',
  'host_settings.c',
  'names.c',
  'paths.c',
  'symptoms.c',
  'unfinished.c',
  'unfinished_blame.c',
  'unfinished_places.c',
  'unfinished_waits.c',
  'why.c',
)

subdir('layers')
subdir('rules')
