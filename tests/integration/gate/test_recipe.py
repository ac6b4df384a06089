"""The script behind the CI recipes in examples/ci."""

import shlex

from harness import FABTRACE, run
from harness.gate import steady
from harness.paths import TESTS


def gate(candidate: str):
    script = f'PATH={shlex.quote(str(FABTRACE.parent))}:$PATH exec "$@"'
    words = ["bash", "-c", script, "-", TESTS.parent / "examples/ci/gate", shlex.join(steady("steps=50")), candidate]
    return run(words, env={"LAUNCHES": 1, "MORE_LAUNCHES": 1}, traced=False, check=False)


def test_an_inconclusive_answer_gets_more_launches_and_then_status_3():
    result = gate(shlex.join(steady("steps=50")))
    assert result.status == 3 and "candidate: 2 launches" in (result.folder / "fabtrace.md").read_text()


def test_a_regression_fails_at_once():
    result = gate("OMPI_MCA_btl=self,tcp " + shlex.join(steady("steps=50")))
    assert result.status == 1 and "<failure" in (result.folder / "fabtrace.xml").read_text()
    assert len(list(result.folder.glob("fabtrace-runs.*/candidate/*"))) == 1
