"""report.html in Chromium: on a phone, on paper, and under a dark theme."""

import re
import shutil
import subprocess

import pytest

from verify import open_report

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on PATH"),
]
PHONE_WIDTH, A4_WIDTH = 390, 688  # pixels; the latter between the page's margins

FIND_CLIPPED_ELEMENTS = """() => {
    document.querySelectorAll('details').forEach(details => details.open = true);
    const clipped = [], range = document.createRange(), page = document.documentElement;
    const checkBox = (box, element) => {
        const frame = element.closest('td, .formula, .prose, .finding, li, article, body');
        const {left, right} = frame.getBoundingClientRect();
        if (box.width && (box.left < left - 3 || box.right > Math.min(right + 3, page.clientWidth)))
            clipped.push(`${element.closest('article')?.id}: ${element.outerHTML.slice(0, 120)}`);
    };
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        range.selectNode(texts.currentNode);
        if (texts.currentNode.data.trim())
            checkBox(range.getBoundingClientRect(), texts.currentNode.parentElement);
    }
    for (const element of document.querySelectorAll('img, math, table, .matrix'))
        checkBox(element.getBoundingClientRect(), element);
    for (const math of document.querySelectorAll('math'))
        if (parseFloat(getComputedStyle(math).fontSize) < 8) clipped.push(`too small: ${math.textContent}`);
    if (page.scrollWidth > page.clientWidth) clipped.push('the page scrolls sideways');
    return clipped;
}"""


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)


@pytest.fixture
def open_page(browser):
    page = browser.new_page()

    def load_report(directory, width=1280, **media):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(**media)
        page.set_content((directory / "report.html").read_text(encoding="utf-8"))  # without other files
        return page

    yield load_report
    page.close()


def test_nothing_is_clipped_on_a_phone_or_in_print(open_page, report_directory):
    page = open_page(report_directory, PHONE_WIDTH)
    assert page.evaluate(FIND_CLIPPED_ELEMENTS) == []
    for width in (520, 640, 760):  # tables change their layout between a phone and a desktop
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
    page.set_viewport_size({"width": A4_WIDTH, "height": 800})
    page.emulate_media(media="print")
    assert page.evaluate(FIND_CLIPPED_ELEMENTS) == []


def test_clipping_detector_finds_overflowing_text(open_page, write_sample):
    page = open_page(write_sample("0.1.0/claims"), PHONE_WIDTH)
    page.add_style_tag(content="td, .prose { white-space: nowrap !important; flex: none }")
    assert len(page.evaluate(FIND_CLIPPED_ELEMENTS)) > 3


def test_conclusion_fits_the_first_screen(open_page, write_sample):
    page = open_page(write_sample("catalogue"), PHONE_WIDTH)
    conclusion = page.locator(".conclusion")
    assert re.search(r"Theorems? 4\b.*are proved.*Corollary 13 is false", conclusion.inner_text())
    passes = page.locator("section.pass b").all_inner_texts()
    assert {f"Theorem {number}" for number in (4, 5, 8, 9)} <= set(passes)
    assert conclusion.evaluate("element => element.getBoundingClientRect().bottom") < 600


def test_figure_text_is_legible_on_a_phone(open_page, write_sample):
    directory = write_sample("0.1.0/experiments")
    widths = open_page(directory, PHONE_WIDTH).evaluate(
        "[...document.images].map(image => image.naturalWidth && image.width)"
    )
    svg_sources = [path.read_text(encoding="utf-8") for path in directory.glob("figures/*.svg")]
    assert len(widths) == len(svg_sources) > 2
    for svg in svg_sources:
        min_font_size = min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg)))
        assert min_font_size * min(widths) / float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1]) > 10


def test_aligned_environment_aligns_its_relations(open_page, write_sample):
    table = open_page(write_sample("user")).locator("[id='mine.theorem'] mtable").first
    equals, at_most = (table.get_by_text(sign, exact=True).bounding_box() for sign in "=≤")
    assert "&" not in table.text_content()
    assert equals["y"] < at_most["y"]
    assert equals["x"] == pytest.approx(at_most["x"], abs=1)


def test_dark_theme_does_not_apply_to_print(open_page, write_sample):
    brightness = (
        "['backgroundColor', 'color'].map(key => +getComputedStyle(document.body)[key].match(/\\d+/))"
    )
    page = open_page(write_sample("0.1.0/claims"), color_scheme="dark")
    background, foreground = page.evaluate(brightness)
    assert background < 60 < 200 < foreground
    page.emulate_media(media="print")
    background, foreground = page.evaluate(brightness)
    assert foreground < 60 < 200 < background


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
def test_collapsed_checks_are_printed_in_full(open_page, write_sample):
    page = open_page(write_sample("user"))
    assert page.locator("details:not([open])").count() == 3
    pdf = page.pdf(format="A4")
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    rows = open_report(write_sample("user"))["results"][-1]["checks"][-1]["rows"]
    assert all(row["n"] in text for row in rows)
    bracket = "getComputedStyle(document.querySelector('.matrix'), '::before').borderTopWidth"
    assert page.evaluate(bracket) == "1px"  # browsers print borders, but not backgrounds
