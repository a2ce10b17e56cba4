"""Typing, undo, number fields, dtypes and sliders that play, in a narrow window and both themes."""

import math

import pytest
from playwright.sync_api import expect

import workbench as wb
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
    seen.push([field.value, root.querySelector("canvas").dataset.drawnBy]);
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


def test_the_formula_is_readable_beside_the_file_browser(narrow_lab):
    b = Bench(narrow_lab)
    b.out.locator(".wb-bench").evaluate("bench => bench.style.width = '360px'")
    b.formula.fill("a sin(x^2) exp(-x^2/8) + b cos(3x)")
    assert b.formula.evaluate("field => field.scrollWidth <= field.clientWidth")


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
