shim_sources += files('descriptors.c', 'load.c', 'sink.c')
