shim_sources += files(
  'addresses.c',
  'builders.c',
  'completions.c',
  'devices.c',
  'memory.c',
  'names.c',
  'objects.c',
  'posts.c',
  'queues.c',
  'vendor.c',
)
shim_maps += meson.current_source_dir() / 'exports.map'
