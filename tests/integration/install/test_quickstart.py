"""The README's first command."""

from harness import BUILD, ROOT, run


def test_the_quickstart_explains_both_runs():
    output = run([ROOT / "examples/quickstart"], traced=False, env={"FABTRACE_TEST_BUILD": BUILD}, timeout=600).stdout
    over_memory, over_tcp = output.split("=== Over TCP ===")
    assert "Within a host  shared memory" in over_memory and "Within a host  TCP on lo" in over_tcp
    assert "heat.c:" in over_memory and "heat.c:" in over_tcp
