shim_sources += files(
  'adapters.c',
  'dapl.c',
  'events.c',
  'objects.c',
  'posts.c',
  'queues.c',
  'registry.c',
)
shim_maps += meson.current_source_dir() / 'exports.map'
