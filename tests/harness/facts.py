"""A trace's facts, as babeltrace2 prints them."""

import codecs
import re

from .traces import Trace

STRING = r'"((?:[^"\\]|\\.)*)"'
FACT = re.compile(rf"topic = {STRING}, subject = {STRING}, details = {STRING}")


def _unescape(text: str) -> str:
    return codecs.escape_decode(text.replace("\\?", "?").encode())[0].decode(errors="replace")


def facts(trace: Trace, topic: str) -> list[dict[str, str]]:
    """The details of each fact on `topic`, with its `subject`, of all processes."""
    found = (map(_unescape, match) for match in FACT.findall(trace.babeltrace()) if match[0] == topic)
    return [
        {"subject": subject, **dict(line.split("=", 1) for line in details.split("\n") if line)}
        for _, subject, details in found
    ]
