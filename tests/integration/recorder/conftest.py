"""Fixtures that repeat a test with and without an LTTng session, and compare a job with its untraced self."""

import pytest
from harness import Trace, run
from harness.lttng import lttng_session
from integration.recorder.subjects import complaints

LONG = pytest.mark.long
THEN_END_THE_SESSION = '"$@"; status=$?; lttng -q destroy test 2>/dev/null; exit $status'


@pytest.fixture(params=["alone", pytest.param("lttng", marks=LONG)])
def daemon(request):
    """The start of a `setup`. With a session daemon running, the shim loads liblttng-ust beside its own writer."""
    return lttng_session() if request.param == "lttng" else ""


@pytest.fixture(params=["profile", "full", pytest.param("lttng", marks=LONG)])
def unharmed(request):
    """Runs a list of words with and without the shim, compares the two, and returns the traced result."""
    with_lttng = request.param == "lttng"

    def compare(command, setup="", env=None, **options):
        bare = run(command, traced=False, check=False, setup=setup, env=env, **options)
        if with_lttng:
            setup = f'{lttng_session()}{setup}\nset -- bash -c \'{THEN_END_THE_SESSION}\' job "$@"'
        variables = {"FABTRACE_MODE": "full" if with_lttng else request.param, **(env or {})}
        traced = run(command, check=False, setup=setup, env=variables, **options)
        assert (traced.status, traced.stdout) == (bare.status, bare.stdout)
        assert "failed:" not in bare.stdout
        assert [line for line in traced.stderr.splitlines() if line not in complaints(traced)] == bare.stderr.splitlines()
        assert len(complaints(traced)) <= 1
        if with_lttng and (traced.trace.runs() or complaints(traced)):
            assert Trace(traced.folder / "lttng").why()["run"]["ranks_traced"] >= 1
        return traced

    return compare
