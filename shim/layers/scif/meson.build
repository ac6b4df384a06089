shim_sources += files('control.c', 'data.c', 'endpoints.c')
