"""What the tests of causes assert."""

import json

from .jobs import Result, run
from .paths import FABTRACE
from .traces import Trace


def first_finding(findings: Trace | dict, cause: str, severity: str | None = None) -> dict:
    """The first finding of a trace, or of a document of `why` or `doctor`, which must have this cause."""
    listed = (findings.why() if isinstance(findings, Trace) else findings)["findings"]
    shown = json.dumps(listed, indent=2)
    assert listed and listed[0]["cause"] == cause, f"{cause} is not first:\n{shown}"
    assert severity in (None, listed[0]["severity"]), f"it is no {severity}:\n{shown}"
    assert listed[0]["evidence"] and listed[0]["fix"], f"it has no evidence or no fix:\n{shown}"
    return listed[0]


def assert_no_finding(findings: Trace | dict, cause: str) -> None:
    listed = (findings.why() if isinstance(findings, Trace) else findings)["findings"]
    assert cause not in [finding["cause"] for finding in listed], json.dumps(listed, indent=2)


def run_doctor(*options: object, launcher: list[str] | None = None, **job_options) -> Result:
    return run([*(launcher or []), FABTRACE, "doctor", *options], traced=False, **job_options)


def doctor(*options: object, **job_options) -> dict:
    """What `fabtrace doctor --json` says on a test host."""
    return json.loads(run_doctor("--json", *options, **job_options).stdout)
