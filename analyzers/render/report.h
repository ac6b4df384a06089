/* The HTML report. Its sources are in page/. */
#ifndef REPORT_H
#define REPORT_H

#include "time/time.h"

/* Appends the whole page. The timing must have been built with a `why`. */
void report_html(const struct timing *timing, GString *html);

/* What the page's scripts draw from. Its size does not grow with the number of ranks. */
json_t *report_data(const struct timing *timing);

#endif
