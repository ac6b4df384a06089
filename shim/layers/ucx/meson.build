shim_sources += files(
  'context.c',
  'datatypes.c',
  'direct.c',
  'endpoints.c',
  'lanes.c',
  'log.c',
  'operations.c',
  'requests.c',
  'transports.c',
  'ucx.c',
)
