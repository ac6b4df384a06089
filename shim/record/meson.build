shim_sources += files(
  'call.c',
  'details.c',
  'facts.c',
  'folder.c',
  'journal.c',
  'operations.c',
  'packet.c',
  'pending.c',
  'profile.c',
  'registrations.c',
  'secrets.c',
  'stack.c',
  'writer.c',
)

subdir('lttng')
