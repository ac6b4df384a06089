<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/page">
    <file>page.html</file>
    <file>page.css</file>
    <file>chart.min.js</file>
    <file>format.js</file>
    <file>elements.js</file>
    <file>charts.js</file>
    <file>why.js</file>
    <file>time.js</file>
    <file>page.js</file>
  </gresource>
</gresources>
