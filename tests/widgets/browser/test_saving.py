"""A bench outlives its kernel: saved, reopened, exported, and left behind by a restart."""

import base64
import json
import time

import nbformat
import pytest
from nbconvert import HTMLExporter
from playwright.sync_api import expect

import workbench as wb
from workbench.views.snapshots import png

EDIT = "b cos(3x) + x"
DOCUMENT = "jupyterapp.shell.currentWidget.context"


def retype(lab, text):
    lab.output.get_by_role("textbox", name="Formula").click()
    lab.page.keyboard.press("Control+a")
    lab.page.keyboard.type(text)
    expect(lab.output.locator(".wb-math")).not_to_contain_class("wb-stale")
    lab.wait_for("w.formula", text)


def save(lab, *wanted):
    lab.page.keyboard.press("Control+s")
    return saved_with(lab, *wanted)


def saved_with(lab, *wanted):
    """The notebook, once its file holds all these texts."""
    deadline = time.monotonic() + 60
    while True:
        text = (lab.folder / "bench.ipynb").read_text("utf-8")
        if text.endswith("}\n") and all(json.dumps(each)[1:-1] in text for each in wanted):
            lab.page.wait_for_function(f"!{DOCUMENT}.model.dirty")
            return nbformat.reads(text, as_version=4)
        assert time.monotonic() < deadline, f"The file lacks one of {wanted}."
        lab.page.wait_for_timeout(50)


def reopen(lab):
    lab.page.evaluate("jupyterapp.shell.currentWidget.dispose()")
    lab.page.evaluate("void jupyterapp.commands.execute('docmanager:open', {path: 'bench.ipynb'})")
    lab.wait_for_kernel()


def rebuilt(code):
    namespace = {}
    exec(code, namespace)
    return namespace["w"]


@pytest.fixture
def mortal_lab(lab):
    """For a test that ends the kernel."""
    yield lab
    lab.prepare_kernel()


def test_a_notebook_keeps_the_bench_as_it_was_left(mortal_lab):
    lab, page = mortal_lab, mortal_lab.page
    out = lab.run("w = wb.Workbench()\nw")
    saved = out.locator(".wb-saved")
    retype(lab, EDIT)
    expect(saved).to_be_hidden()
    out.get_by_role("slider", name="b").press("End")
    notebook = save(lab, EDIT, "{'b': 5.0}")  # at once, before the pause has ended
    expect(out.get_by_role("slider", name="b")).to_be_focused()
    picture = lab.value("w._picture()")
    assert picture != png(wb.Workbench().snapshot())

    page.evaluate(f"{DOCUMENT}.sessionContext.shutdown()")
    expect(out.get_by_role("alert")).to_contain_text("The kernel was stopped")
    reopen(lab)
    expect(saved.get_by_role("img", name=EDIT)).to_be_visible()
    twin = rebuilt(saved.locator("pre").inner_text())
    assert (twin.formula, twin.parameters) == (EDIT, {"b": 5})
    expect(out.get_by_text("model not found")).to_be_attached()
    expect(out.get_by_text("model not found")).to_be_hidden()
    assert all("model not found" in problem for problem in lab.take_problems())  # JupyterLab's

    exported = page.context.new_page()
    exported.route("**/*", lambda route: route.abort())
    exported.set_content(HTMLExporter().from_notebook_node(notebook)[0])
    (image,) = exported.locator(".jp-OutputArea img").all()
    expect(image).to_be_visible()
    assert base64.b64decode(image.get_attribute("src").partition(",")[2]) == picture
    expect(exported.locator(".jp-OutputArea")).to_contain_text(EDIT)
    expect(exported.locator(".jp-OutputArea")).not_to_contain_text("sin")
    exported.close()


def test_a_bench_in_a_layout_is_kept_until_the_layout_drops_it(mortal_lab):
    lab = mortal_lab
    out = lab.run("w, other = map(wb.Workbench, 'xy')\nbox = ipywidgets.VBox([w, other])\nbox")
    saved = out.locator(".wb-saved")
    expect(saved).to_have_count(2)
    lab.execute("box.children = [w]")
    expect(saved).to_have_count(1)
    retype(lab, EDIT)
    expect(saved).to_be_hidden()
    assert [o.data["text/plain"] for o in save(lab, EDIT).cells[0].outputs[1:]] == [
        f"Workbench({EDIT!r})"
    ]
    reopen(lab)  # with the kernel alive
    retype(lab, "x^9")
    assert len(save(lab, "x^9").cells[0].outputs) == 2

    lab.page.evaluate(f"{DOCUMENT}.sessionContext.shutdown()")
    reopen(lab)
    expect(saved.get_by_role("img", name="x^9")).to_be_visible()
    assert rebuilt(saved.locator("pre").inner_text()).formula == "x^9"
    expect(out.get_by_text("model not found")).to_be_attached()
    expect(out.get_by_text("model not found")).to_be_hidden()
    assert all("model not found" in problem for problem in lab.take_problems())  # JupyterLab's


def test_edits_are_still_saved_after_reopening_with_the_kernel_alive(lab):
    out = lab.run("w = wb.Workbench('x^7')\nw")
    out.get_by_role("textbox", name="Formula").click()
    save(lab, "x^7", "image/png")
    reopen(lab)
    retype(lab, "x^9")
    out.get_by_role("tab", name="Graph").click()
    expect(out.locator(".wb-saved")).to_contain_text("tab='Graph'")  # after a pause, unasked
    expect(out.locator(".wb-saved")).to_be_hidden()
    outputs = save(lab, "x^9").cells[0].outputs
    assert "x^7" not in str(outputs)


def test_a_save_that_overtakes_the_kernels_answer_is_repeated(lab):
    held = """
import os, time
def hold(change):
    while not os.path.exists('saved'): time.sleep(0.02)
w = wb.Workbench('a x')
w.observe(hold, 'parameters')
w"""
    lab.run(held).get_by_role("slider", name="a").press("Home")
    try:
        save(lab, "def hold")
    finally:
        (lab.folder / "saved").touch()
    saved_with(lab, "{'a': -5.0}")


def test_a_restart_is_announced_and_the_python_button_still_works(mortal_lab):
    lab = mortal_lab
    out = lab.run("w = wb.Workbench('a x')\nw")
    retype(lab, "a x^2")
    expect(out.locator(".wb-python")).to_contain_text("a x^2")
    lab.page.evaluate(f"{DOCUMENT}.sessionContext.restartKernel()")
    out.get_by_role("slider", name="a").press("End")
    expect(out.get_by_role("alert")).to_contain_text("The kernel was stopped or restarted")
    out.get_by_role("button", name="Undo").click()
    out.get_by_role("button", name="Python", exact=True).click()
    out.get_by_role("button", name="Copy Python").click()
    twin = rebuilt(lab.page.evaluate("navigator.clipboard.readText()"))
    assert (twin.formula, twin.parameters) == ("a x^2", {"a": 5})
    expect(out.get_by_role("progressbar")).to_have_count(0)


def test_with_no_kernel_only_what_is_out_of_date_fades(mortal_lab):
    lab = mortal_lab
    out = lab.run(
        "def f(x, a=1.0): return a * x if x > 0 else x\nw = wb.Workbench('a x')\n"
        "display(w, wb.Workbench(f))"
    )
    drawn, branching = out.locator(".wb-plot").first, out.locator(".wb-plot").last
    expect(out.locator(".wb-plot")).to_have_count(2)
    expect(drawn.locator("canvas").first).to_have_attribute("data-can-preview", "true")
    lab.page.evaluate(f"{DOCUMENT}.sessionContext.restartKernel()")
    expect(out.get_by_role("alert")).to_have_count(2)
    expect(branching).to_have_css("opacity", "1")
    for slider in out.get_by_role("slider", name="a").all():
        slider.press("End")
    expect(branching).to_have_css("opacity", "0.35")
    expect(drawn).to_contain_text("f 5")
    expect(drawn).to_have_css("opacity", "1")
    out.get_by_role("tab", name="Graph").first.click()
    expect(out.locator(".wb-graph").first).to_have_css("opacity", "0.35")


def test_twenty_benches_in_one_notebook(lab):
    out = lab.run("ws = [wb.Workbench(f'a x + {n}') for n in range(20)]\ndisplay(*ws)")
    benches = out.locator(".wb-bench")
    expect(benches).to_have_count(20)
    for n, bench in enumerate(benches.all()):
        bench.locator(".wb-slider [type=range]").press("End")
        expect(bench.locator("[aria-label=Legend]")).to_contain_text(f"f {5 + n}")
    lab.wait_for("[w.parameters['a'] for w in ws]", [5] * 20)
    expect(out.locator(".wb-saved:visible")).to_have_count(0)
    expect(out.locator(".wb-saved", has_text="{'a': 5.0}")).to_have_count(20)


def test_the_second_save_waits_for_a_slow_first_one(lab):
    """If they overlap, JupyterLab takes the first for a change on disk, and asks what to do."""
    lab.run('w = wb.Workbench("x")\nw')
    held = []

    def hold_the_first_answer(route):
        if route.request.method != "PUT" or held:
            return route.continue_()
        held.append((route, route.fetch()))

    with lab.page.route("**/api/contents/bench.ipynb*", hold_the_first_answer):
        lab.output.get_by_role("textbox", name="Formula").fill("cos(7x)")
        lab.page.keyboard.press("Control+s")
        expect(lab.output.locator(".wb-saved pre")).to_contain_text("cos(7x)")
        lab.page.wait_for_timeout(500)  # for a second save to reach the server
        ((route, answer),) = held
        route.fulfill(response=answer)
        expect(lab.page.locator(".jp-Dialog")).to_have_count(0)
        saved_with(lab, "cos(7x)")
