import gc
import os

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already use every core
gc.set_threshold(50_000)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


class SkipsFail:
    """A module that is skipped as it is imported counts too."""

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self):
        return self._failed_if_skipped((yield))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self):
        return self._failed_if_skipped((yield))

    @staticmethod
    def _failed_if_skipped(report):
        if report.skipped and not hasattr(report, "wasxfail"):
            report.outcome, report.longrepr = "failed", f"--forbid-skips: {report.longrepr[2]}"
        return report


def pytest_addoption(parser):
    parser.addoption("--forbid-skips", action="store_true", help="fail a test that is skipped")


def pytest_configure(config):
    if config.getoption("--forbid-skips"):
        config.pluginmanager.register(SkipsFail())
