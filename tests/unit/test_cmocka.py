"""Runs each cmocka program that the build makes of tests/unit/NAME_test.c."""

import pytest
from harness import BUILD, TESTS, run


@pytest.mark.parametrize("name", sorted(source.stem for source in TESTS.glob("unit/*_test.c")))
def test_cmocka(name):
    run([BUILD / "tests/unit" / name], traced=False, env={"FABTRACE_DIR": None})
