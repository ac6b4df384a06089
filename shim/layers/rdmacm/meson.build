shim_sources += files('rdmacm.c')
shim_maps += meson.current_source_dir() / 'exports.map'
