"""Write docs/report.png, a screenshot of the README example's report. Needs chromium on PATH."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import tsafta

ROOT = Path(__file__).parents[1]
VIEWPORT_WIDTH = 960
LAST_VISIBLE_ELEMENT = "#reason-low_quality"

with tempfile.TemporaryDirectory() as output_directory, sync_playwright() as playwright:
    tsafta.clean(ROOT / "examples/hausa-dirty.jsonl", "hau", out=output_directory, workers=1)
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=["--disable-lcd-text"]
    )
    page = browser.new_page(viewport={"width": VIEWPORT_WIDTH, "height": 2000})
    page.goto(Path(output_directory, "report.html").as_uri())
    last_element = page.locator(LAST_VISIBLE_ELEMENT)
    height = last_element.evaluate("element => element.getBoundingClientRect().bottom")
    clip = {"x": 0, "y": 0, "width": VIEWPORT_WIDTH, "height": height}
    page.screenshot(path=ROOT / "docs/report.png", clip=clip)
