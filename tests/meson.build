subdir('unit')
subdir('fuzz')

multiply = executable('multiply', 'tools/multiply.c', dependencies: analyzers_dep)

benchmark('table', find_program('benchmarks/run'), depends: [shim, fabtrace, multiply], timeout: 0, verbose: true,
          env: {'FABTRACE_TEST_BUILD': meson.project_build_root()})
