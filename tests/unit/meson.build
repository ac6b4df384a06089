cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

# shim_*_test.c link the shim's objects, and the others the analyzers.
foreach source : [
  'anonymiser_test.c',
  'clocks_test.c',
  'format_test.c',
  'shim_settings_test.c',
  'shim_tables_test.c',
  'statistics_test.c',
  'text_test.c',
]
  name = fs.stem(source)
  if name.startswith('shim_')
    unit = executable(name, source, objects: shim.extract_all_objects(recursive: true), dependencies: cmocka,
                      include_directories: shim_include, link_args: shim_link_args)
  else
    unit = executable(name, source, dependencies: [cmocka, analyzers_dep])
  endif
  test(name, unit)
endforeach

# For ThreadSanitizer, in a build of its own.
executable('recorder_threads', 'recorder_threads.c', objects: shim.extract_all_objects(recursive: true),
           include_directories: shim_include, link_args: shim_link_args, build_by_default: false)
