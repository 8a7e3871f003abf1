"""pytest fixtures for testing an agent. pytest loads this module in every run, so its other imports are lazy."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from otel_effects._commands.cases.case import Case as Case
    from otel_effects._commands.cases.fixture import AgentEffects as AgentEffects


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "effect_cases(path, ...): run once for each otel-effects case; paths start at the test's folder"
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = metafunc.definition.get_closest_marker("effect_cases")
    if marker is None:
        return
    from otel_effects._commands.cases.case import case_paths
    from otel_effects._common.errors import InputError

    try:
        if not marker.args:
            raise InputError("effect_cases needs the folder of cases, such as effect_cases('cases')")
        paths = [path for given in marker.args for path in case_paths(metafunc.definition.path.parent / given)]
    except InputError as error:
        raise pytest.Collector.CollectError(str(error)) from None
    metafunc.parametrize("effect_case", paths, ids=[path.stem for path in paths], indirect=True)
    if not metafunc.config.pluginmanager.has_plugin(_Unchecked.__name__):
        metafunc.config.pluginmanager.register(_Unchecked(), _Unchecked.__name__)


@pytest.fixture
def effect_case(request: pytest.FixtureRequest) -> Case:
    """One case of the folder that `@pytest.mark.effect_cases` names: `.request`, `.tool()`, `.call()`, `.check()`."""
    from otel_effects._commands.cases.case import Case, read_case
    from otel_effects._common.errors import InputError

    if not hasattr(request, "param"):
        pytest.fail("effect_case needs @pytest.mark.effect_cases('FOLDER') on the test", pytrace=False)
    try:
        return Case(read_case(request.param))
    except InputError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


@pytest.fixture
def agent_effects() -> Iterator[AgentEffects]:
    """Judges the agent turns that this test makes: `.assert_landed()`, `.verdicts()`."""
    from otel_effects._commands.cases.fixture import watching

    with watching() as effects:
        yield effects


class _Unchecked:
    """Fails a test that never called `effect_case.check()`. It is registered only in runs that have cases."""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        case = getattr(item, "funcargs", {}).get("effect_case")
        if report.when == "call" and report.passed and not getattr(case, "was_checked", True):
            report.outcome = "failed"
            report.longrepr = "The test never called effect_case.check(reply), so nothing was judged."
