# libFuzzer targets. They link only in a clang build with -fsanitize=fuzzer-no-link: see tests/integration/fuzz.
foreach name : ['budget', 'pack', 'facts', 'model']
  executable('fuzz_' + name, name + '.c', 'support.c', dependencies: analyzers_dep, link_args: '-fsanitize=fuzzer',
             build_by_default: false)
endforeach
