analyzer_sources += files(
  'export_csv.c',
  'export_perfetto.c',
  'json.c',
  'output.c',
  'report.c',
  'report_data.c',
  'text.c',
  'time_json.c',
  'time_text.c',
  'units.c',
  'why_json.c',
  'why_text.c',
)

subdir('page')
