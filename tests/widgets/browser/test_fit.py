"""Data and Fit, used through JupyterLab's page."""

import pytest
from playwright.sync_api import expect

DATA = """
x = np.linspace(0, 4, 30)
y = 2.5 * np.exp(-1.3 * x) + np.random.default_rng(0).normal(0, 0.02, 30)
y[3] = np.nan
w.data = (x, y)
"""


def test_data_is_fitted_and_undone(narrow_lab):
    lab = narrow_lab
    out = lab.run('w = wb.Workbench("a exp(-k x)")\nw')
    fit = out.get_by_role("button", name="Fit", exact=True)
    report = out.get_by_label("Fit", exact=True)
    expect(out.get_by_role("list", name="Legend")).not_to_be_empty()
    expect(fit).to_be_hidden()

    lab.execute(DATA)
    expect(out).to_contain_text("29 data points. 1 row with NaN or infinity was left out.")
    fit.click()
    expect(report).to_contain_text("standard error")
    assert float(out.get_by_label("Value of k").input_value()) == pytest.approx(1.3, abs=0.05)
    assert out.locator(".wb-bench").evaluate("(e) => e.scrollWidth <= e.clientWidth")

    out.get_by_role("button", name="Undo").click()
    expect(out.get_by_label("Value of k")).to_have_value("1")
    expect(report).to_be_empty()

    lab.execute("w.parameters = {'a': -1406304.0, 'k': 0.000395612}")
    expect(out.get_by_label("Value of k")).to_have_value("0.000395612")
    whole = "(fields) => fields.every((e) => e.scrollWidth <= e.clientWidth)"
    assert out.locator("input.wb-number").evaluate_all(whole)
    out.get_by_role("button", name="Remove data").click()
    expect(fit).to_be_hidden()
