import os

import pytest
from hypothesis import HealthCheck, settings

from otel_effects._common import notices

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# No framework may upload anything, and no setting of the developer's may change a result.
os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", LOGFIRE_SEND_TO_LOGFIRE="false")
for name in [name for name in os.environ if name.startswith("OTEL_")]:
    del os.environ[name]


def pytest_addoption(parser):
    parser.addoption("--core", action="store_true", help="leave out tests that need more than the runtime dependencies")
    parser.addoption("--quick", action="store_true", help="as --core, and leave out the slow tests too")
    parser.addoption("--update-golden", action="store_true", help="rewrite tests/data/golden from today's results")


def pytest_configure(config):
    config.option.core |= config.option.quick


def pytest_ignore_collect(collection_path, config):
    needs_more = collection_path.name.startswith("test_live_") or collection_path.name in ("monitoring", "server")
    return True if config.getoption("--core") and needs_more else None


def pytest_collection_modifyitems(config, items):
    for option, marker in ("--core", "full"), ("--quick", "slow"):
        if config.getoption(option):
            items[:] = [item for item in items if not item.get_closest_marker(marker)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


def _fail_a_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"A skip fails when CI=true. {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def _no_warning_given_yet():
    notices._warned.clear()
