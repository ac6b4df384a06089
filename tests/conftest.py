"""Picks the tests for this run and build, fails those that drew a sanitizer's report, and prints the closing line."""

from collections.abc import Generator
from typing import Any

import pytest

pytest.register_assert_rewrite("harness")

from harness import sanitizers  # noqa: E402 (after the line above, or its assertions explain nothing)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--long", action="store_true", help="also run full counts, matrices and studies")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.getoption("--long"):
        return
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
    items[:] = [item for item in items if not item.get_closest_marker("long")]


def pytest_configure() -> None:
    if sanitizers.SANITIZED:
        sanitizers.watch_commands()


def pytest_runtest_setup(item: pytest.Item) -> None:
    marker = item.get_closest_marker("unsanitized")
    if marker and sanitizers.SANITIZED:
        pytest.skip(f"not with sanitizers: {marker.args[0]}")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    """Runs after a test's fixtures, after its body and after its clean-up."""
    result = (yield).get_result()
    if reports := sanitizers.take_reports():
        result.outcome = "failed"
        result.longrepr = "\n".join([f"{len(reports)} sanitizer report(s):", *reports[:3], result.longreprtext])


def pytest_unconfigure(config: pytest.Config) -> None:
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return

    def count(*outcomes: str) -> int:
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    print(f"{count('passed')} passed, {count('failed', 'error')} failed, {count('skipped', 'xfailed')} skipped")
