shim_sources += files('forward.c', 'launch.c', 'options.c', 'orte.c')
