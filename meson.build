project('fabtrace', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=0.62',
        default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
fs = import('fs')
add_project_arguments('-D_GNU_SOURCE', '-DFT_VERSION="@0@"'.format(meson.project_version()), language: 'c')
add_project_arguments(cc.get_supported_arguments(
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wno-format-nonliteral', '-Wvla',
  '-Wundef', '-Wwrite-strings', '-Wimplicit-fallthrough', '-Wno-format-truncation', '-Wno-missing-field-initializers',
), language: 'c')

format_sources = files('include/format/codec.c', 'include/format/metadata.c')

# The folders list their sources. The targets are made here, so that they lie together at the top of the build folder.
shim_sources = []
shim_maps = []
subdir('shim')

shim_link_args = ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions']
foreach map : shim_maps
  shim_link_args += '-Wl,--version-script=' + map
endforeach
shim_include = include_directories('include', 'shim')
# Wrappers need the C library's plain names. Vectorised updates of counters stall on the scalar stores before them.
shim_c_args = ['-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS', '-fno-plt', '-fno-tree-slp-vectorize']
shim = shared_library('fabtrace', shim_sources, format_sources, include_directories: shim_include,
                      c_args: shim_c_args, gnu_symbol_visibility: 'hidden',
                      link_args: shim_link_args, link_depends: shim_maps, install: true)
install_man('docs/man/libfabtrace.7')

# The shim looks for the provider beside itself.
lttng_ust = dependency('lttng-ust', version: '>=2.13', required: get_option('lttng'))
if lttng_ust.found()
  shared_module('fabtrace-lttng', 'shim/record/lttng/provider/provider.c', include_directories: shim_include,
                dependencies: [lttng_ust, dependency('threads')], gnu_symbol_visibility: 'hidden', install: true)
endif

if get_option('analyzers').disabled()
  subdir_done()
endif

analyzer_dependencies = [
  dependency('glib-2.0'), dependency('gio-2.0'), dependency('jansson'), dependency('libdw'), dependency('libelf'),
  dependency('libarchive'), dependency('zlib'), dependency('libdeflate'), dependency('babeltrace2'),
  cc.find_library('m'), cc.find_library('iberty'),
]
analyzer_include = include_directories('include', 'analyzers')
analyzer_sources = []
subdir('analyzers')
analyzers = static_library('analyzers', analyzer_sources, format_sources, include_directories: analyzer_include,
                           c_args: ['-DFT_LIBDIR_FROM_BINDIR="@0@"'.format('..' / get_option('libdir'))],
                           dependencies: analyzer_dependencies)
analyzers_dep = declare_dependency(link_whole: analyzers, include_directories: analyzer_include,
                                   dependencies: analyzer_dependencies)
fabtrace = executable('fabtrace', 'analyzers/commands/main.c', dependencies: analyzers_dep, install: true)
install_man('docs/man/fabtrace.1')

subdir('tests')
