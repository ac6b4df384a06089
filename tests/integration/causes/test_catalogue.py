"""The list of causes, their pages and their tests agree."""

import importlib.util
import re
from collections import defaultdict

import pytest
from harness import ROOT, TESTS

CAUSES = re.findall(r'X\(\w+, "([\w-]+)"', (ROOT / "analyzers/why/causes.h").read_text())
PROVOKED_FOR_REAL = 20


def marks_of(test) -> list:
    """Those of a test function, and those of its parameters."""
    marks = list(getattr(test, "pytestmark", []))
    for mark in [mark for mark in marks if mark.name == "parametrize"]:
        marks += [own for value in mark.args[1] for own in getattr(value, "marks", [])]
    return marks


@pytest.fixture(scope="module")
def marked() -> dict[str, dict[str, list[dict]]]:
    """The options of each `provokes` and `near_miss` mark in the suite, whichever tests were selected."""
    found = {"provokes": defaultdict(list), "near_miss": defaultdict(list)}
    for path in TESTS.glob("integration/**/test_*.py"):
        if not re.search("provokes|near_miss", path.read_text()):
            continue
        specification = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(specification)
        specification.loader.exec_module(module)
        for name, test in vars(module).items():
            for mark in marks_of(test) if name.startswith("test_") else []:
                if mark.name in found:
                    found[mark.name][mark.args[0]].append(mark.kwargs)
    return found


def test_the_index_lists_every_cause_in_order():
    assert re.findall(r"^\| \[([\w-]+)\]\(causes/\1\.md\) \| \S", (ROOT / "docs/causes.md").read_text(), re.M) == CAUSES


def test_every_cause_has_a_page_with_its_symptom_evidence_and_fix():
    pages = {path.stem: path.read_text() for path in (ROOT / "docs/causes").glob("*.md")}
    assert sorted(pages) == sorted(CAUSES)
    assert not [
        name for name, text in pages.items() if not {"## Symptom", "## Evidence", "## Fix"} <= set(text.splitlines())
    ]


@pytest.mark.parametrize("kind", ["provokes", "near_miss"])
def test_every_cause_has_a_test_of_each_kind(marked, kind):
    assert set(marked[kind]) == set(CAUSES)


def test_half_of_the_causes_are_provoked_for_real(marked):
    real = [cause for cause, marks in marked["provokes"].items() if any(options.get("real", True) for options in marks)]
    assert len(real) >= PROVOKED_FOR_REAL, real
