/* How the SCIF layer tells the DAPL layer what the MCM provider's proxy, mpxyd, answered. */
#ifndef FT_DAPL_PROXY_H
#define FT_DAPL_PROXY_H

#include <stdbool.h>

/* Whether this thread is inside dat_ia_openv. */
bool ft_dapl_is_opening(void);

/* Adds `proxy_status` to the results of that call. */
void ft_dapl_note_proxy_status(unsigned status);

#endif
