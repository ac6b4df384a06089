/* What is true of a process, what its libraries log, and the routes that its traffic takes. All keep errno. */
#ifndef FT_FACTS_H
#define FT_FACTS_H

#include "record/details.h"
#include "vocabulary.h"

/*
 * These record nothing until the recorder has started. A fact that was already recorded word for word is dropped.
 * `details` may be NULL. A host fact should come only from the process for which ft_first_on_host() is true.
 */
void ft_fact(const char *topic, const char *subject, const struct ft_details *details);
void ft_host_fact(const char *topic, const char *subject, const struct ft_details *details);

/* A fact with the one detail `value`. */
FT_PRINTF(3, 4) void ft_fact_value(const char *topic, const char *subject, const char *format, ...);

/* Says that a layer is in use but cannot be seen. */
void ft_layer_bypassed(enum ft_layer layer, const char *reason);
void ft_layer_unsupported(enum ft_layer layer, const char *version);

/* A line of a library's own log, redacted. A layer has about 12 KB for information, and 4 KB more for the rest. */
void ft_log(enum ft_layer layer, enum ft_log_level level, const char *source, const char *text);

/*
 * Names a way for traffic to go, such as a provider or transport (`name`) on a device. Equal descriptions get equal
 * ids, and there are only 255, so leave out what differs between endpoints. 0 if there is none left.
 */
uint8_t ft_channel(enum ft_layer layer, const char *name, const char *device, const struct ft_details *details);

/* An id for the host at `address` (an IP address without its port, a GID); past 256 of them, a special peer. */
int32_t ft_peer(const char *address, bool local);

#endif
