/* The LTTng session of `fabtrace run --lttng`, on this host. */
#ifndef RUN_LTTNG_H
#define RUN_LTTNG_H

#include "trace/support.h"

struct lttng_session;

/* Starts recording into a new folder under `traces`, with a session daemon of its own if none runs. */
struct lttng_session *lttng_session_start(const char *traces, GError **error);

const char *lttng_session_folder(const struct lttng_session *session);

/* Flushes and destroys the session, stops a daemon that was started for it, and frees it. */
bool lttng_session_end(struct lttng_session *session, GError **error);

#endif
