"""The docs' own command lines, run as they are written."""

import re
import shlex
import shutil
import subprocess

import pytest
import yaml
from harness import BUILD, ROOT, SHIM, Trace, conda_environment, fabtrace, require, scratch
from harness.lttng import lttng_daemon
from harness.manual import PAGES, as_user, block, blocks, text, users_folder
from harness.slurm import slurm_setup

READING_LINES = sorted(
    {
        shlex.join(shlex.split(re.sub(r"\[.*?\]", "", line), comments=True))
        for page in PAGES
        for code in blocks(page)
        for line in re.findall(r"^fabtrace (?:list|why|time|diff|check|report|export|pack)\b.*", code, re.MULTILINE)
    }
)


def shape(trace):
    summary = Trace(trace).why()["run"]
    return summary["outcome"], summary["ranks_traced"], summary["hosts"]


@pytest.fixture(scope="module")
def recorded():
    """Jobs 4711 and 4712, under each name that the pages give to a trace."""
    first, second = block("docs/reference.md", "LD_PRELOAD=").splitlines()
    folder = as_user(f"PBS_JOBID=4711 {first}\nPBS_JOBID=4712 {second}").folder
    (folder / "ci").mkdir()
    for name in ("ci/baseline", "ci/candidate", "runs", "traces", "job", "relayed"):
        (folder / name).symlink_to(folder / "fabtrace-traces")
    for name in ("baseline", "yesterday", "ticket"):
        fabtrace("pack", "-o", f"{name}.tar.gz", cwd=folder)
    shutil.copy(ROOT / "examples/ci/budget.ini", folder)
    return folder


@pytest.mark.parametrize("line", READING_LINES)
def test_a_line_that_reads_a_trace(recorded, line):
    _, command, *arguments = shlex.split(line)
    done = fabtrace(command, *arguments, cwd=recorded, status=None)
    assert done.returncode in ((0, 1, 3) if command == "check" else (0,)), done.stderr
    assert re.search(r"-(app-471[12]|program1-job1)-", done.stdout + done.stderr), "it names the run that it read"


def test_the_budget_in_the_ci_guide_fits_the_example_program(recorded):
    budget = scratch() / "budget.ini"
    budget.write_text(block("docs/ci.md", "[run]"))
    assert "verbs,efa -> shm" in fabtrace("check", "--budget", budget, cwd=recorded, status=1).stdout


def test_the_readmes_sample_is_what_why_prints():
    job = "LD_PRELOAD=libfabtrace.so FI_PROVIDER=tpc mpirun -n 2 --mca pml cm --mca mtl ofi ./heat"
    printed = " ".join(as_user(f"mv app heat; ! {job} >&2; fabtrace why").stdout.split())
    sample = block("README.md", "FI_PROVIDER=tpc")
    # A rank may be killed before it gets as far as the other.
    for piece in re.split(r"\.\.\.|[\d.]+ s\b|all ranks|\n", sample):
        assert " ".join(piece.split()) in printed


@pytest.mark.long
def test_recording_both_sides_and_a_baseline():
    script = block("docs/ci.md", "--against").split("\n\n")[1] + block("docs/ci.md", "fabtrace pack")
    script = script.replace("--repeat 10", "--repeat 2").replace("fabtrace check", "too_few fabtrace check")
    prelude = """
        too_few() { "$@" && exit 1 || [ $? = 3 ]; }
        mkdir old new; cp app old; cp app new; fabtrace run -- mpirun -n 4 ./app
    """
    assert as_user(prelude + script).stdout.count("Too few launches") >= 2


@pytest.mark.long
def test_lttng_sessions():
    page, job = "docs/lttng.md", "LD_PRELOAD=libfabtrace.so mpirun -n 4 ./app"
    script = f"""
        {block(page, "fabtrace run --lttng")}
        {lttng_daemon()}
        {block(page, "lttng destroy")}
        mv job plain
        {block(page, "--snapshot").replace("...", job)}
        lttng destroy; mv job snapshot
        lttng create job --output "$PWD/channels"
        {block(page, "enable-channel")}
        lttng start; FABTRACE_MODE=full {job}; lttng destroy
    """
    folder = as_user(script, env={"LTTNG_UST_REGISTER_TIMEOUT": 10000}).folder
    for trace in (*folder.glob("fabtrace-traces/lttng-*"), folder / "plain", folder / "snapshot", folder / "channels"):
        assert shape(trace) == ("finished", 4, 1), trace


@pytest.mark.long
def test_lttng_streaming_from_nodes_that_share_a_home_folder():
    require("lttng-relayd")
    folder = users_folder()
    (folder / "before").write_text(block("docs/lttng.md", "--set-url").replace("collector", "node1"))
    script = f"""
        {block("docs/lttng.md", "lttng-relayd")}
        for host in node1 node2; do
            echo export LTTNG_HOME=/run/tmp LTTNG_UST_REGISTER_TIMEOUT=10000 >/run/test-hosts/$host/profile
            on-host $host bash -e before
        done
        . /run/test-hosts/node1/profile
        FABTRACE_DIR=/proc/none LD_PRELOAD=libfabtrace.so mpirun --host node1,node2 ./app
        for host in node1 node2; do on-host $host lttng destroy job; done
    """
    as_user(script, cwd=folder, hosts=2)
    assert shape(folder / "relayed") == ("finished", 2, 2)


def under_slurm(script, folder, *settings):
    """On two hosts, with these lines added to slurm.conf."""
    lines = shlex.join(["MpiDefault=pmix", *settings])
    setup = slurm_setup(2).replace("slurmctld -c", f"printf '%s\\n' {lines} >>$SLURM_CONF; slurmctld -c")
    return as_user(script, cwd=folder, hosts=2, setup=setup, env={"SLURM_JOB_NUM_NODES": 2})


@pytest.mark.long
def test_a_site_with_the_task_prolog():
    require("jq")
    folder = users_folder()

    def here(code):
        return code.replace("/scratch", f"{folder}/scratch").replace("/opt/fabtrace/lib", str(BUILD))

    prolog = folder / "prolog"
    prolog.write_text(here(text("examples/site/task-prolog")))
    prolog.chmod(0o755)
    page = "docs/site.md"
    script = f"""
        {block(page, "install -d")}
        srun ./app; srun ./app; FABTRACE_MODE=off srun ./app
        touch -d '31 days ago' scratch/fabtrace/*/*-app-1.0-*
        {{ {block(page, "jq")} }} >on-tcp
        {block(page, "rm -r")}
        {block(page, "fabtrace why 4711").replace("USER", "$(id -un)").replace("4711", "2")}
        {block("docs/doctor.md", "srun")}
    """
    output = under_slurm(here(script), folder, f"TaskProlog={prolog}").stdout
    (line,) = (folder / "on-tcp").read_text().splitlines()
    job, _user, program, decided_by, _cause = line.split("\t")
    assert (job, program, decided_by) == ("2.0", "app", "only-option")
    assert [run["job"] for run in Trace(folder / "scratch").json("list")["runs"]] == ["2.0"]
    assert "app: 2 ranks on 2 hosts" in output and "What a job would get on 2 hosts" in output


@pytest.mark.long
def test_testing_the_links():
    allocation = {"OMPI_MCA_orte_default_dash_host": "node1,node2"}
    output = as_user(block("docs/doctor.md", "ring.c"), hosts=2, env=allocation).stdout
    assert "node1 (rank 0) -> node2 (rank 1)" in output and "node2 (rank 1) -> node1 (rank 0)" in output


@pytest.mark.long
def test_apptainer():
    """The image is a folder of links into /usr, which is mounted; the shim is outside both it and the working folder."""
    engine = conda_environment("apptainer", "apptainer") / "bin"
    folder = users_folder()
    image = folder / "app.sif"
    for name in ("usr", "etc", "proc", "sys", "dev", "tmp", "run", "var/tmp"):
        (image / name).mkdir(parents=True)
    for name in ("bin", "lib", "lib64"):
        (image / name).symlink_to(f"usr/{name}")
    script = f"""
        export PATH=$PATH:{engine} APPTAINER_USERNS=1 APPTAINER_BIND=/usr,/etc/alternatives,/etc/openmpi,/run
        {block("docs/containers.md", "apptainer exec").replace("/opt/fabtrace/lib/libfabtrace.so", str(SHIM))}
    """
    under_slurm(script, folder)
    assert shape(folder / "fabtrace-traces") == ("finished", 2, 2)


@pytest.mark.long
def test_the_ci_recipes_are_valid():
    tools = conda_environment("ci-linters", "actionlint", "check-jsonschema") / "bin"
    recipes = ROOT / "examples/ci"
    subprocess.run([tools / "actionlint", recipes / "github-actions.yml"], check=True)
    gitlab = ["--builtin-schema", "vendor.gitlab-ci", recipes / "gitlab-ci.yml"]
    subprocess.run([tools / "check-jsonschema", *gitlab], check=True)


def project():
    """A git repository that builds `app`, with the gate where the recipes expect it."""
    require("git")
    require("make")
    folder = scratch()
    (folder / "ci").mkdir()
    shutil.copy(ROOT / "examples/ci/gate", folder / "ci")
    shutil.copy(ROOT / "examples/heat.c", folder / "app.c")
    (folder / "Makefile").write_text("CC = mpicc\nCFLAGS = -g -O2\napp:\n")
    commit = "git init -q; git add .; git -c user.name=test -c user.email=test@example.invalid commit -qm base"
    subprocess.run(["bash", "-ec", commit], cwd=folder, check=True)
    return folder


TOO_FEW_LAUNCHES = {"LAUNCHES": 1, "MORE_LAUNCHES": 1}


@pytest.mark.long
def test_github_gets_a_warning_for_an_inconclusive_gate():
    steps = yaml.safe_load(text("examples/ci/github-actions.yml"))["jobs"]["gate"]["steps"]
    checkouts = [f"git clone -q {project()} {step['with']['path']}" for step in steps if "checkout" in step.get("uses", "")]
    script = "\n".join([*checkouts, *(step["run"] for step in steps if "run" in step)])
    done = as_user(script, env={**TOO_FEW_LAUNCHES, "GITHUB_STEP_SUMMARY": "summary"})
    assert "::warning::" in done.stdout and "inconclusive" in (done.folder / "summary").read_text()


@pytest.mark.long
def test_gitlab_gets_its_allowed_failure_for_an_inconclusive_gate():
    job = yaml.safe_load(text("examples/ci/gitlab-ci.yml"))["communication"]
    script = [f"git clone -q {project()} .", "CI_MERGE_REQUEST_DIFF_BASE_SHA=$(git rev-parse HEAD)", *job["script"]]
    done = as_user("\n".join(script), cwd=scratch(), env=TOO_FEW_LAUNCHES, check=False)
    assert done.status == job["allow_failure"]["exit_codes"], done.stderr
    artifacts = job["artifacts"]
    assert all(list(done.folder.glob(pattern)) for pattern in (*artifacts["paths"], artifacts["reports"]["junit"]))
