"""The graph view of a model, in JupyterLab: from a fold's badge to the element that is NaN."""

from playwright.sync_api import expect

CODE = """
def f(x):
    for n in range(3):
        with wb.named_scope(f"blocks.{n}"):
            with wb.named_scope("mlp"):
                x = wb.log(x) if n == 1 else x + 1
            x = x * 2
    return wb.sum(x)
wb.widgets.GraphView(f, np.float32([[1, 2, 3], [-1, -4, 5]]))
"""


def colour(cell):
    return cell.evaluate("(cell) => getComputedStyle(cell).backgroundColor")


def test_one_click_reaches_a_hidden_nan_and_the_keys_read_its_tensor(lab):
    view = lab.run(CODE)
    view.get_by_text("NaN begins here", exact=True).click()
    expect(view.locator(".wb-stage [aria-selected=true]")).to_contain_text("Log")
    lab.page.keyboard.press("Enter")
    heat = view.get_by_role("application", name="Heat map of t")
    readout = view.locator(".wb-readout").first
    expect(view.get_by_role("application", name="Heat map of gradient")).to_be_visible()
    expect(readout).to_have_text("[1, 0] = −∞")
    heat.press("ArrowRight")
    expect(readout).to_have_text("[1, 1] = NaN")
    heat.press("ArrowUp")
    expect(readout).to_have_text("[0, 1] = 1.792")
    heat.locator("i").last.hover()
    expect(readout).to_have_text("[1, 2] = 2.485")

    nan = heat.locator('[data-kind="NaN"]')
    light = colour(nan)
    assert light != colour(heat.locator('[data-kind="−∞"]'))
    lab.theme("Dark")
    expect(nan).not_to_have_css("background-color", light)

    view.get_by_role("button", name="Histogram").press("Enter")
    view.get_by_role("application", name="Histogram of t").press("End")
    expect(readout).to_have_text("NaN: 1 element")
    graph = view.get_by_role("listbox", name="Graph")
    graph.press("v")
    expect(view.get_by_role("region", name="Tensor")).to_be_hidden()
    graph.press("-")
    expect(view.locator(".wb-stage [aria-selected=true]")).to_contain_text("mlp")
    graph.press("n")
    expect(view.locator(".wb-stage [aria-selected=true]")).to_contain_text("Log")
