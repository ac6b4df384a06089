"""The program that the recorder's tests trace, and what they ask of its trace."""

import os

import pytest
from harness import MPICH, fabtrace

FUSE = pytest.mark.skipif(not os.access("/dev/fuse", os.R_OK | os.W_OK), reason="/dev/fuse is not available")


def subject(*steps):
    """One MPICH process, with no launcher, that takes these steps; see programs/recorder/subject.c."""
    return [MPICH.program("recorder/subject.c"), *steps]


def counts(trace):
    return {name: entry["count"] for name, entry in trace.operations().items()}


def complaints(result):
    return [line for line in result.stderr.splitlines() if line.startswith("fabtrace:")]


def profiles(trace):
    return sorted(trace.path.rglob("*.profile"))


def refusal(*arguments, **options):
    done = fabtrace(*arguments, status=2, **options)
    assert done.stdout == ""
    return done.stderr
