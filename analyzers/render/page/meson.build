# The report's page and Chart.js go into the program as GLib resources.
chart_folder = ''
foreach folder : ['/usr/share/javascript/chart.js', '/usr/local/share/javascript/chart.js']
  if fs.exists(folder / 'chart.min.js')
    chart_folder = folder
  endif
endforeach
assert(chart_folder != '', 'Chart.js 3 is missing: install libjs-chart.js, or put chart.min.js in /usr/local/share/javascript/chart.js')

analyzer_sources += import('gnome').compile_resources('page', 'page.gresource.xml', source_dir: ['.', chart_folder])
