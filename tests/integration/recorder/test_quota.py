"""A real quota, on ext4 in the guest, reached while the job runs."""

import shlex
import shutil

import pytest
from harness import run_in_guest, scratch
from harness.lttng import lttng_session
from integration.recorder.subjects import complaints, counts, subject

pytestmark = pytest.mark.long

DISK_WITH_A_QUOTA = """
    set -e
    modprobe -a loop ext4 crc32c_generic quota_v2
    disk=$(mktemp -p /run) home=$(mktemp -d -p /run)
    mkfs.ext4 -q -b 4096 -O quota,^has_journal $disk 8M >/dev/null
    mount -o loop,usrquota $disk $home
    chmod 1777 $home
    setquota -u 65534 0 1024 0 0 $home
    trap 'cp -r $home/traces .' EXIT
    export FABTRACE_DIR=$home/traces UCX_TLS=self UCX_WARN_UNUSED_ENV_VARS=n
"""
USE_IT_UP = "shell=cat /dev/zero >$FABTRACE_DIR/../filler 2>/dev/null; sync $FABTRACE_DIR/../filler"
MODES = ["profile", "full", "lttng"]


@pytest.fixture(scope="module")
def guest():
    program, *steps = subject("init", "barriers=5", USE_IT_UP, "barriers=20000", "many_sites=2", "say=done", "finalize")
    readable = shutil.copy(program, scratch())
    job = f"{DISK_WITH_A_QUOTA}\ntraced nobody {shlex.join([readable, *steps])}"
    full = f"export FABTRACE_MODE=full\n{job}"
    return run_in_guest(dict(zip(MODES, [job, full, f"mkdir -p /run/tmp; {lttng_session()}\n{full}"])))


@pytest.mark.parametrize("mode", MODES)
def test_a_quota_reached_mid_run_leaves_a_readable_trace(guest, mode):
    result = guest[mode].check()
    assert result.stdout == "done\n"
    (complaint,) = complaints(result)
    assert "Disk quota exceeded" in complaint and result.stderr == complaint + "\n"
    assert counts(result.trace)["MPI_Barrier"] == 20005
    run = result.trace.why()["run"]
    assert run["outcome"] == "finished" and run["lost_events"] > 0
    result.trace.babeltrace()
