import pytest

pytest_plugins = [
    "tests.support.site",
    "tests.support.browser",
    "tests.support.vectors",
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
            item.add_marker("once")
    # The files with a cluster of processes take longest, and must not be the last to start.
    items.sort(key=lambda item: item.path.name != "test_processes.py")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A skipped test checks nothing, so it fails."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"Skipped, which this suite does not allow: {report.longrepr}"
    return report
