shim_sources += files('nccl.c')
