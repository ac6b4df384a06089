"""Shell lines that run real LTTng daemons on a test host, and a comparison of the two sinks."""

from .tools import require
from .traces import Trace

ENABLE_ALL = "lttng -q enable-event -u 'fabtrace:*'"


def lttng_daemon() -> str:
    """Starts this host's session daemon. LTTNG_HOME keeps an ordinary user's on the host's own /run."""
    require("lttng-sessiond")
    return "export LTTNG_HOME=/run/tmp; lttng-sessiond --daemonize --no-kernel --quiet --pidfile /run/tmp/sessiond.pid"


def lttng_session(options: str = "--output $PWD/lttng", enable: str = ENABLE_ALL) -> str:
    """Starts the daemon and a session. Tests under load give the daemon more than the shim's 100 ms to answer."""
    return f"""{lttng_daemon()}
        export LTTNG_UST_REGISTER_TIMEOUT=10000
        lttng -q create test {options}
        {enable}
        lttng -q start
    """


def assert_same_run(built_in: Trace, through_lttng: Trace) -> None:
    ours, theirs = built_in.why(), through_lttng.why()
    assert ours["paths"], "the comparison needs traffic"
    for part in ("run", "paths", "candidates", "errors", "findings"):
        assert theirs[part] == ours[part], part
    assert through_lttng.time() == built_in.time()
