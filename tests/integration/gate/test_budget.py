"""fabtrace check --budget."""

import pytest
from harness import fabtrace, scratch
from harness.gate import changes, check
from harness.paths import TESTS

GENEROUS = """\
[run]
fabric = shm, verbs
wall = 10min
init = 1.5min

[MPI_Send]
count = 100
bytes = 1KiB

[MPI_Recv 8B in exchange_halo]
p99 = 20s
"""


def budget(content: str | bytes):
    file = scratch() / "budget.ini"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def limits(result: dict) -> dict:
    return {change["metric"].lower(): change["baseline"] for change in result["changes"]}


def test_limits_are_read_with_their_units(shm):
    result = check("--budget", budget(GENEROUS), shm)
    assert result["verdict"] == "pass"
    assert limits(result) == {
        "outcome": "finished",
        "expected fabric within a host": "verbs,shm",
        "budget run wall": 600 * 10**9,
        "budget run init": 90 * 10**9,
        "budget mpi_send count": 100,
        "budget mpi_send bytes": 1024,
        "budget mpi_recv 8b in exchange_halo p99": 20 * 10**9,
    }


@pytest.mark.parametrize(
    "content",
    [
        GENEROUS.replace("\n", "\r\n"),
        GENEROUS.replace("\n", "\r"),
        "\ufeff" + GENEROUS.rstrip(),
        GENEROUS.replace("\n", " \t# remark\n\n  "),
        GENEROUS.upper().replace("EXCHANGE_HALO", "exchange_halo"),
        GENEROUS.replace(" = ", ":").replace("20s", "'20000000\u00a0\u00b5s'"),
        b"; caf\xe9\n" + GENEROUS.encode(),
        GENEROUS.replace("20s", "20000e-3 s"),
    ],
    ids=["crlf", "cr", "bom", "comments", "upper case", "pasted", "latin-1 comment", "exponent"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(shm, content):
    assert limits(check("--budget", budget(content), shm)) == limits(check("--budget", budget(GENEROUS), shm))


def test_a_limit_that_is_passed_fails_and_names_its_line_and_site(shm, tcp):
    over = changes(check("--budget", budget("[MPI_Send]\ncount = 99\n[MPI_Recv]\nmax = 2ns\n"), shm), "regressed")
    assert over["budget MPI_Send count"]["candidate"] == 100
    assert "budget.ini:4" in over["budget MPI_Recv max"]["detail"]
    assert "exchange_halo" in over["budget MPI_Recv max"]["site"]
    assert list(changes(check("--budget", budget(GENEROUS), tcp), "regressed")) == ["expected fabric within a host"]


@pytest.mark.parametrize(
    "content, complaint",
    [
        ("[MPI_Send]\n\ncuont = 3", "budget.ini:3: unknown key 'cuont' in [MPI_Send] (did you mean count?)"),
        ("p99 = 20us", "budget.ini:1: unknown key 'p99' in [run]"),
        ("[MPI_Sned]\np99 = 20us", "budget.ini:2: the limit on p99 in [MPI_Sned] matches nothing"),
        ("[MPI_Send 1MiB]\np99 = 20us", "budget.ini:2: the limit on p99 in [MPI_Send 1MiB] matches nothing"),
        ("[MPI_Send in main2]\np99 = 20us", "matches nothing"),
        ("[MPI_Send]\np99 = 20", "budget.ini:2: cannot read '20'"),
        ("[MPI_Send]\np99 = 20MB", "budget.ini:2: cannot read '20MB'"),
        ("[MPI_Send]\np99 = -1us", "budget.ini:2: cannot read"),
        ("[MPI_Send]\np99 = nans", "budget.ini:2: cannot read"),
        ("[MPI_Send]\np99 = 1,5ms", "budget.ini:2: the comma in '1,5ms' is ambiguous"),
        ("[MPI_Send]\ncount = 1.000", "budget.ini:2: cannot read '1.000'"),
        ("[MPI_Send]\np99 = 1s\n[mpi_send]\nP99 = 2s", "budget.ini:4: p99 is already set on line 2"),
        ("[MPI_Send\n", "budget.ini:1: the heading lacks"),
        ("[MPI_Send big]\n", "budget.ini:1: cannot read 'big'"),
        ("fabric = roce", "budget.ini:1: there is no fabric 'roce'"),
        ("My limits\n", "budget.ini:1: expected 'key = value'"),
        ("# nothing yet\n", "sets no limit"),
        (GENEROUS.encode("utf-16"), "save it as UTF-8"),
        pytest.param("#" * (2**20 + 1), "larger than a budget may be", id="huge"),
    ],
)
def test_a_mistake_is_an_error_that_names_the_line(shm, content, complaint):
    assert complaint in fabtrace("check", "--budget", budget(content), shm, status=2).stderr


def test_the_example_is_a_valid_budget():
    example = TESTS.parent / "examples/ci/budget.ini"
    assert "budget.ini" not in fabtrace("check", "--budget", example, scratch(), status=2).stderr
