"""One JupyterLab and one Chromium for the whole run. `lab.run(code)` shows a widget."""

import os
import shutil

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "running_lab" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="session")
def running_lab():
    from scripts.live_lab import BROWSERS, live_lab  # Playwright is slow to import

    if not any(map(shutil.which, BROWSERS)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no Chromium on PATH.")
    with live_lab() as lab:
        yield lab


@pytest.fixture
def lab(running_lab):
    """Fails on a console error, a request to another host, or an error left on show."""
    yield running_lab
    try:
        left = running_lab.errors_on_show()
    finally:
        running_lab.reset()
    assert running_lab.take_problems() == []
    assert left == []


@pytest.fixture(params=["Light", "Dark"])
def narrow_lab(lab, request):
    """`lab` in a window 800 pixels wide, once in each theme."""
    size = lab.page.viewport_size
    lab.page.set_viewport_size({**size, "width": 800})
    lab.theme(request.param)
    yield lab
    lab.page.set_viewport_size(size)
