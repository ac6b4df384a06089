"""A real Slurm on the test hosts: slurmctld on node1, and a slurmd on each."""

import getpass

from .paths import scratch
from .tools import require

CONFIGURATION = """
ClusterName=test
SlurmctldHost=node1
SlurmUser={user}
SlurmdUser={user}
TmpFS=/run/tmp
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/linear
SlurmdParameters=config_overrides
StateSaveLocation={folder}
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/%h.log
SlurmdSpoolDir=/run/slurmd
NodeName=node[1-{hosts}] CPUs=4 State=UNKNOWN
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def slurm_setup(hosts: int) -> str:
    """A `setup` script for a job on that many hosts, after which srun works."""
    require("slurmd")
    require("slurmctld")
    folder = scratch()
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, hosts=hosts, user=getpass.getuser()))
    # Naming a plugin keeps slurmd from looking for the machine's control groups, which nothing here uses.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    return f"""
        export SLURM_CONF={folder}/slurm.conf
        slurmctld -c
        for host in $(seq -f node%g {hosts}); do
            on-host $host "mkdir /run/slurmd && SLURM_CONF=$SLURM_CONF slurmd"
        done
        until [[ $(sinfo --noheader --states idle --format %D) == {hosts} ]]; do sleep 0.1; done
    """
