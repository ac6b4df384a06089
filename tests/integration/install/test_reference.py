"""What the docs and the man pages list is what exists: commands, options, variables, events, JSON fields and files."""

import json
import re
import subprocess

import pytest
from harness import ROOT, fabtrace, scratch
from harness.manual import FENCED, PAGES, as_user, block, long_options, options_by_command, text

# Where each command's options and JSON fields are described, beside docs/reference.md.
GUIDES = {
    "run": ["why"],
    "list": ["why"],
    "why": ["why"],
    "time": ["time", "why"],
    "diff": ["diff"],
    "check": ["ci", "diff"],
    "report": ["report"],
    "export": ["export"],
    "pack": ["packs"],
    "doctor": ["doctor", "why"],
}


def man_page(name):
    return text(f"docs/man/{name}").replace("\\-", "-")


def sources(folder):
    return "".join(path.read_text() for path in (ROOT / folder).rglob("*.[ch]"))


def described(command):
    return "".join(text(f"docs/{page}.md") for page in ["reference", *GUIDES[command]])


def names_in(markdown):
    return set(re.findall(r"`\.?([a-z][a-z0-9_]*)`", FENCED.sub("", markdown)))


@pytest.fixture(scope="module")
def options():
    return options_by_command()


def test_the_man_page_has_every_command_and_option(options):
    general, *sections = man_page("fabtrace.1").split("\n.SH EXIT")[0].split("\n.SS ")
    common = long_options(general) - {"--version"}
    assert {section.split()[0]: long_options(section) | common for section in sections} == options


def test_the_guides_have_every_command_and_option(options):
    assert re.findall(r"^\| `([a-z]+)[ `].*\.md\) \|$", text("docs/reference.md"), re.MULTILINE) == list(options)
    for command, real in options.items():
        # The guides use its short form, -o.
        assert real - {"--output"} <= long_options(described(command)), command


def test_every_example_uses_real_options(options):
    examples = "".join([*map(text, PAGES), *(fabtrace(command, "--help").stdout for command in options)])
    calls = re.findall(rf"\bfabtrace ({'|'.join(options)})\b(.*?)(?: -- |[`|&#\n])", examples)
    assert {command for command, _ in calls} == set(options)
    assert [call for call in calls if long_options(call[1]) - options[call[0]]] == []


@pytest.mark.parametrize("page", ["docs/reference.md", "docs/man/libfabtrace.7"])
def test_the_shims_variables(page):
    assert set(re.findall(r"FABTRACE_[A-Z_]+", text(page))) == set(re.findall(r'"(FABTRACE_[A-Z_]+)"', sources("shim")))


def test_the_build_options():
    real = re.findall(r"^option\('(\w+)'", text("meson_options.txt"), re.MULTILINE)
    assert set(re.findall(r"^\| `-D(\w+)=", text("docs/installing.md"), re.MULTILINE)) == set(real)


def test_the_events():
    table = text("docs/traces.md").split("| `fabtrace:` |")[1].split("\n\n")[0]
    listed = names_in("".join(re.findall(r"^\|.*?\|", table, re.MULTILINE)))
    assert listed == set(re.findall(r"\bE\(\d+, (\w+)\)", sources("include")))


def keys_of(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_of, value.values()))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


@pytest.fixture(scope="module")
def documents():
    """Each command's JSON for a healthy run, and for one that dies in MPI_Init."""
    script = """
        fabtrace run --json --full -o healthy -- mpirun -n 2 ./app 2>run.json
        FI_PROVIDER=tpc fabtrace run -o failed -- mpirun -n 2 --mca pml cm --mca mtl ofi ./app || true
        fabtrace doctor --json >doctor.json
    """
    folder = as_user(script).folder
    file = scratch() / "output"
    calls = [("diff", "healthy", "failed"), ("check", "--baseline", "healthy", "--candidate", "healthy")]
    for trace in ("healthy", "failed"):
        calls += [("list", trace), ("why", trace), ("time", "--all", trace), ("check", "--expect-fabric", "tcp", trace)]
        calls += [(*writer, trace, "-o", file) for writer in (["report"], ["export", "--format", "csv"], ["pack"])]
    found = {command: [] for command in GUIDES}
    for command, *arguments in calls:
        found[command].append(json.loads(fabtrace(command, "--json", *arguments, cwd=folder, status=None).stdout))
    found["run"].append(json.loads((folder / "run.json").read_text().splitlines()[-1]))
    found["doctor"].append(json.loads((folder / "doctor.json").read_text()))
    return found


@pytest.mark.parametrize("command", GUIDES)
def test_every_json_field_is_described(documents, command):
    assert all(document["schema"] == 1 for document in documents[command])
    assert keys_of(documents[command]) - {"schema"} - names_in(described(command)) == set()


@pytest.mark.parametrize("page", ["reference", "why", "time", "diff", "ci"])
def test_every_described_json_name_exists(documents, page):
    section = re.split(r"\n## (?:JSON|Output)\n", text(f"docs/{page}.md"))[1].split("\n## ")[0]
    # Values, and the fields of lists that these runs leave empty, can only be looked for in the source.
    literals = set(re.findall(r'"(\w+)"', sources("analyzers") + sources("include")))
    assert names_in(section) - keys_of(documents) - literals == set()


def test_the_architecture_pages_layer_compiles():
    folder = scratch()
    (folder / "toy.h").write_text("#include <stddef.h>\nint toy_open(void);\nint toy_send(const void *, size_t);\n")
    (folder / "toy.c").write_text(block("docs/architecture.md", "FT_INTERPOSE"))
    flags = ["-Wall", "-Werror", "-D_GNU_SOURCE", "-DFT_LAYER_TOY=FT_LAYER_COUNT", "-Ishim", "-Iinclude", f"-I{folder}"]
    subprocess.run(["cc", "-fsyntax-only", *flags, folder / "toy.c"], cwd=ROOT, check=True)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", path.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_and_named_files_exist():
    broken = []
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text(page)):
            path = (ROOT / page).parent / target if target else ROOT / page
            if not path.exists() or (anchor and anchor not in anchors(path)):
                broken.append((page, target, anchor))
        # Capitals stand for a name of the reader's choice.
        named = re.findall(r"`((?:shim|analyzers|include|tests|examples|docs)/[a-z0-9_./-]*)[` ]", text(page))
        broken += [(page, name) for name in named if not (ROOT / name).exists()]
    assert broken == []
