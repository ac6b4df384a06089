shim_sources += files('connections.c', 'ip.c', 'owner.c', 'table.c', 'transfers.c')
