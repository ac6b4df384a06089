foreach layer : ['mpi', 'nccl', 'sockets', 'system']
  subdir(layer)
endforeach

# These need their libraries' headers, never the libraries. One that is left out shows as disabled in every trace.
optional_layers = {
  'libfabric': {'headers': ['rdma/fabric.h'], 'layers': ['libfabric']},
  'verbs': {'headers': ['infiniband/verbs.h', 'rdma/rdma_cma.h'], 'layers': ['verbs', 'rdmacm']},
  'ucx': {'headers': ['ucp/api/ucp.h'], 'layers': ['ucx']},
  'dapl': {'headers': ['dat2/udat.h'], 'layers': ['dapl', 'scif']},
}
unbuilt_layers = ['0']
foreach option, part : optional_layers
  foreach header : get_option(option) ? part['headers'] : []
    assert(cc.has_header(header), '@0@ is missing: install it, or configure with -D@1@=false'.format(header, option))
  endforeach
  foreach layer : part['layers']
    if get_option(option)
      subdir(layer)
    else
      unbuilt_layers += 'FT_LAYER_BIT(FT_LAYER_@0@)'.format(layer.to_upper())
    endif
  endforeach
endforeach
add_project_arguments('-DFT_UNBUILT_LAYERS=(@0@)'.format('|'.join(unbuilt_layers)), language: 'c')
