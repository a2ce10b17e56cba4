"""Typing, undo, number fields, dtypes and sliders that play, in a narrow window and both themes."""

import math

import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.widgets.browser.test_saving import rebuilt, reopen, save
from tests.widgets.browser.test_workbench import Bench
from workbench.widgets.assets import script

VALUES_OF = """async ([source, texts]) => {
  const module = new Blob([source], { type: "text/javascript" });
  const { valueOf } = await import(URL.createObjectURL(module));
  return texts.map((text) => String(valueOf(text)));
}"""
# The values that a slider's field shows over so many frames, and who drew the plot in each.
FRAMES = """async (root, count) => {
  const seen = [];
  while (seen.length < count) {
    await new Promise(requestAnimationFrame);
    const field = root.querySelector('[aria-label="Value of a"]');
    seen.push([field.value, root.querySelector('canvas[aria-label="Plot"]').dataset.drawnBy]);
  }
  return seen;
}"""


def is_still(root):
    return len({value for value, _ in root.evaluate(FRAMES, 6)}) == 1


def test_typing_examples_numbers_and_dtypes(narrow_lab):
    lab, b = (
        narrow_lab,
        Bench(narrow_lab, "'a sin(x)', parameters={'a': 2.14}, ranges={'a': (2, 3)}"),
    )
    b.formula.press("Home")
    for end, key in enumerate("c + ", 1):
        b.formula.press_sequentially(key)
        lab.wait_for("w.formula", "c + "[:end] + "a sin(x)")
    expect(b.field("Value of a")).to_have_value("2.14")
    expect(b.field("Maximum of a")).to_have_value("3")

    lab.execute("w.formula = 'a x'")
    expect(b.formula).to_have_value("a x")
    lab.page.wait_for_timeout(1500)  # the pause that ends a run of keys
    b.formula.press("Control+a")
    b.formula.press_sequentially("a sin(b x + c)/x", delay=20)
    b.formula.press("Enter")
    lab.wait_for("w.formula", "a sin(b x + c)/x")
    b.formula.press("Control+z")
    expect(b.formula).to_have_value("a x")

    b.field("Examples").select_option("Taylor polynomial")
    expect(b.formula).to_have_value("sin(x)")
    b.button("Undo").click()
    lab.wait_for("w.formula, w.order, w.taylor, w.ranges", ("a x", 1, False, {"a": (2, 3)}))

    b.enter("Value of a", "three")
    expect(b.alert).to_contain_text("“three” is not a finite number")
    b.enter("Value of a", "pi")
    lab.wait_for("w.parameters", {"a": math.pi})
    expect(b.alert).to_have_count(0)

    b.enter("Overlay", "mish")
    expect(b.alert).to_contain_text("There is no function called mish.")
    b.enter("Overlay", "ReLU")
    expect(b.legend).to_contain_text("ReLU(x) 1")

    lab.execute("w.backend = 'exact'; w.data = [1, 2, 3], [1, np.nan, 2]")
    expect(b.out).to_contain_text("1 row with NaN or infinity was left out")
    b.button("Remove data").click()
    lab.wait_for("w.data", None)
    b.field("Backend").select_option("float16")
    expect(b.out).to_contain_text("float16 is computed and compared on cpu")
    assert lab.value("w.backend") == "cpu"
    b.button("Back to float32 on exact").click()
    expect(b.field("Backend")).to_have_value("exact")


def test_a_verdict_goes_with_its_numbers_and_moves_nothing_under_the_hand(narrow_lab):
    lab, b = narrow_lab, Bench(narrow_lab, "'sqrt(x + a)'")
    verdict, slider = b.out.locator(".wb-verdict"), b.out.get_by_role("slider", name="a")
    b.out.get_by_role("button", name="The value is NaN").click()
    expect(verdict).to_contain_text("Sqrt gave NaN")
    b.enter("Value of a", "10")
    expect(verdict).to_be_hidden()
    expect(b.out.locator(".wb-math .wb-blamed")).to_have_count(0)

    b.enter("Value of a", "1")
    b.out.get_by_role("tab", name="Compare").click()
    expect(verdict).to_contain_text("Sqrt gave NaN")
    b.out.get_by_role("tab", name="Plot").click()
    slider.hover()
    top = slider.bounding_box()["y"]
    lab.page.mouse.down()
    expect(verdict).to_be_hidden()
    assert slider.bounding_box()["y"] == top
    lab.page.mouse.up()
    expect(verdict).to_have_css("display", "none")


def test_every_number_field_reads_arithmetic_and_a_refusal_is_seen(narrow_lab):
    lab, b = narrow_lab, Bench(narrow_lab, "'a x', difference_step=0.1")
    for code, name, expression in [
        ("", "Minimum of a", "w.ranges['a'][0]"),
        ("", "Probe x", "w.probe[0]"),
        ("", "Value of the step", "w.difference_step"),
        ("w.formula = '(cos t, sin t)'", "End of the curve", "w.t_range[1]"),
        ("w.formula = 'sin x'; w.tab = 'Graph'", "Value of x", "w.probe[0]"),
        (
            "w.formula = 'x^2 + y^2'; w.tab = 'Plot'; w.start = 1, 2",
            "Learning rate",
            "w.learning_rate",
        ),
    ]:
        lab.execute(code)
        field = b.field(name).filter(visible=True)
        for text, value in (("pi", math.pi), ("1/1000", 0.001)):
            field.fill(text)
            field.press("Enter")
            lab.wait_for(expression, value)

    lab.page.set_viewport_size({"width": 800, "height": 450})  # the bar is then out of sight
    field.scroll_into_view_if_needed()
    b.enter("Learning rate", "0")
    refusal = "The learning rate must be positive, not 0."
    expect(b.alert).to_have_text(refusal)
    expect(field).to_have_js_property("validationMessage", refusal)
    b.enter("Learning rate", "0.1")
    expect(b.alert).to_have_count(0)
    expect(field).to_have_js_property("validationMessage", "")


def test_float16_fails_and_float64_cures_it(narrow_lab, tmp_path):
    lab, b = narrow_lab, Bench(narrow_lab, "'log(1 + exp(x))', x_range=(0, 120), probe=15")
    value, report = b.legend.locator("b").first, b.out.get_by_role("tabpanel", name="Compare")
    expect(b.plot).to_have_attribute("data-can-preview", "true")
    b.field("Backend").select_option("float16")
    expect(value).to_have_text("∞")
    expect(b.plot).to_have_attribute("data-can-preview", "false")
    b.out.get_by_role("tab", name="Compare").click()
    expect(report).to_contain_text("overflows float16")
    b.field("Backend").select_option("float64")
    expect(report).to_contain_text("cpu is within 16 ULP")
    backends = report.locator("table").first.locator("tbody tr > :first-child")
    expect(backends).to_have_text(["cpu", "exact"])
    b.out.get_by_role("tab", name="Plot").click()
    b.enter("Probe x", "100")  # past float32 too
    expect(value).to_have_text("100")
    expect(b.plot).to_have_attribute("data-can-preview", "false")

    lab.execute(f"w.save_html({str(tmp_path / 'double.html')!r})")
    with lab.page.context.new_page() as page:
        page.goto((tmp_path / "double.html").as_uri())
        expect(page.get_by_role("list", name="Legend").locator("b").first).to_have_text("100")
        expect(page.get_by_role("status").first).to_contain_text("float64")


def test_what_is_set_in_the_page_is_in_the_code_and_outlives_reopening(lab):
    b, text = Bench(lab), "u = a x^2\nsin(u)"
    b.formula.fill(text)
    lab.wait_for("w.formula", text)
    b.enter("Maximum of a", "2pi")
    b.field("Backend").select_option("bfloat16")
    lab.wait_for("w.dtype, w.ranges", ("bfloat16", {"a": (-5, math.tau)}))
    b.button("Python").click()
    expect(b.out.locator(".wb-bench pre").first).to_contain_text("bfloat16")
    shown = b.out.locator(".wb-bench pre").first.inner_text()
    save(lab, "bfloat16", "6.28318")
    reopen(lab)
    expect(b.formula).to_have_value(text)
    expect(b.field("Backend")).to_have_value("bfloat16")
    expect(b.out.locator(".wb-derivative")).to_contain_text("cos")
    for twin in map(rebuilt, (shown, b.out.locator(".wb-saved pre").text_content())):
        assert (twin.formula, twin.dtype, twin.ranges) == (text, "bfloat16", {"a": (-5, math.tau)})


def test_the_bench_is_readable_beside_the_file_browser(narrow_lab):
    lab, b = narrow_lab, Bench(narrow_lab)
    lab.page.evaluate("jupyterapp.shell.activateById('filebrowser')")
    try:
        lab.page.wait_for_function("document.querySelector('.wb-bench').clientWidth < 420")
        b.formula.fill("a sin(x^2) exp(-x^2/8) + b cos(3x)")
        expect(b.field("Value of b")).to_be_visible()
        b.out.get_by_role("tab", name="Compare").click()
        table = b.out.locator(".wb-table").first
        expect(table).to_contain_text("worst at")
        for part in (b.formula, table, b.out.locator(".wb-bench")):
            assert part.evaluate("part => part.scrollWidth <= part.clientWidth")
    finally:
        lab.page.evaluate("jupyterapp.shell.collapseLeft()")


def test_a_slider_plays_and_stops(narrow_lab):
    lab, b = narrow_lab, Bench(narrow_lab, "'a sin(x) + b'")
    expect(b.plot).to_have_attribute("data-can-preview", "true")
    b.button("Play a").click()
    expect(b.button("Pause a")).to_be_visible()
    lab.wait_for("w.parameters['a'] != 1")
    b.out.get_by_role("slider", name="a", exact=True).click()
    expect(b.button("Play a")).to_be_visible()
    assert is_still(b.out)
    lab.wait_for("w.parameters['a']", float(b.field("Value of a").input_value().replace("−", "-")))

    b.button("Play a").click()
    b.out.evaluate("out => out.style.display = 'none'")
    expect(b.out.locator(".wb-playing")).to_have_count(0)
    b.out.evaluate("out => out.style.display = ''")

    b.button("Play a").click()
    b.formula.fill("b x")
    expect(b.button("Pause a")).to_have_count(0)
    b.formula.fill("a x")
    expect(b.button("Play a")).to_be_visible()
    assert is_still(b.out)


def test_a_slider_plays_on_without_queueing_while_the_kernel_is_busy(lab):
    held = """
import os, time
seen = []
def hold(change):
    seen.append(change)
    deadline = time.monotonic() + 60
    while not os.path.exists('played') and time.monotonic() < deadline:
        time.sleep(0.02)"""
    b = Bench(lab, "'a sin(x)'", before=held)
    expect(b.plot).to_have_attribute("data-can-preview", "true")
    lab.execute("w.observe(hold, 'parameters')")
    b.button("Play a").click()
    frames = b.out.evaluate(FRAMES, 40)[10:]
    b.button("Pause a").click()
    (lab.folder / "played").touch()
    assert len({value for value, _ in frames}) > 25
    assert {drawer for _, drawer in frames} == {"webgl"}
    lab.wait_for("w.parameters['a']", float(b.field("Value of a").input_value().replace("−", "-")))
    assert lab.value("len(seen)") <= 2


def test_a_saved_page_plays_and_reads_arithmetic(lab, tmp_path):
    wb.Workbench("a x").save_html(tmp_path / "line.html")
    with lab.page.context.new_page() as page:
        page.goto((tmp_path / "line.html").as_uri())
        page.get_by_role("button", name="Play a").click()
        legend = page.get_by_role("list", name="Legend").locator("b").first
        expect(legend).not_to_have_text("1")
        field = page.get_by_label("Value of a")
        field.fill("1/8")
        field.press("Enter")
        expect(legend).to_have_text("0.125")
        assert is_still(page.locator("main"))

        pi, nan = math.pi, math.nan
        wanted = {"1/1000": 0.001, "−2π": -2 * pi, "3pi/4": 3 * pi / 4, "2e": 2 * math.e}
        wanted |= {"1E-3": 0.001, "-2^2": -4, "2**-1": 0.5, "2^3^2": 512, "1 - 2 - 3": -4}
        wanted |= {"sqrt(2)/2": 0.5**0.5}
        wanted |= dict.fromkeys(["", "1,5", "1 2", "1/2pi", "(1", "1+", "x", "constructor"], nan)
        found = page.evaluate(VALUES_OF, [script("arithmetic.js"), list(wanted)])
        assert list(map(float, found)) == pytest.approx(list(wanted.values()), nan_ok=True)
