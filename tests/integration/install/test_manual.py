"""The man pages keep up with the command and the shim."""

import re

from harness import ROOT, fabtrace


def page(name):
    return (ROOT / "docs/man" / name).read_text().replace("\\-", "-")


def options(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def test_every_command_and_option_is_described():
    general, *sections = page("fabtrace.1").split("\n.SH EXIT")[0].split("\n.SS ")
    described = {section.split()[0]: options(section) | options(general) - {"--version"} for section in sections}
    commands = re.findall(r"^  ([a-z]+)  +[A-Z]", fabtrace("--help").stdout, re.MULTILINE)
    listed = {name: re.search(r"Options:(.*?)\n\n", fabtrace(name, "--help").stdout, re.DOTALL)[1] for name in commands}
    assert described == {name: options(text) for name, text in listed.items()}


def test_every_variable_of_the_shim_is_described():
    sources = "".join(path.read_text() for path in (ROOT / "shim").rglob("*.c"))
    assert set(re.findall(r'"(FABTRACE_[A-Z_]+)"', sources)) == set(re.findall(r"FABTRACE_[A-Z_]+", page("libfabtrace.7")))
