shim_maps += meson.current_source_dir() / 'exports.map'

subdir('core')
subdir('host')
subdir('launcher')
subdir('layers')
subdir('record')
