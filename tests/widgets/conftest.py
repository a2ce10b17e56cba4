import ipywidgets
import pytest


@pytest.fixture(autouse=True)
def _closed_widgets():
    """A view that was left open would redraw at every later test's registrations."""
    yield
    ipywidgets.Widget.close_all()
