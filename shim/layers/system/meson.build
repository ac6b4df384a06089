shim_sources += files(
  'descriptors.c',
  'failures.c',
  'fork.c',
  'loader.c',
  'names.c',
  'shared_memory.c',
)
