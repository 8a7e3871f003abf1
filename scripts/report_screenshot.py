"""Write docs/images/report.png: the top of the HTML report on the demo's incident.

python -m scripts.report_screenshot
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from otel_effects._commands.shared import EXIT_FAILED
from tests.programs import ROOT, program

PICTURE = ROOT / "docs" / "images" / "report.png"
_WIDTH, _MARGIN = 1120, 20


def _run(folder: Path, *words: str, status: int) -> None:
    ran = subprocess.run([sys.executable, "-m", "otel_effects", *words], cwd=folder, capture_output=True, text=True)
    if ran.returncode != status or ran.stderr:
        sys.exit(f"otel-effects {words[0]} exited with {ran.returncode}:\n{ran.stdout}{ran.stderr}")


def main() -> None:
    chromium = program("chromium")
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        _run(folder, "demo", "--ledger", "demo.jsonl", status=0)
        _run(folder, "check", "demo.jsonl", "--html", "report.html", status=EXIT_FAILED)
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": _WIDTH, "height": 1600})
        page.goto((folder / "report.html").as_uri())
        bottom = page.locator("#verdicts").evaluate("section => section.getBoundingClientRect().bottom")
        page.screenshot(path=PICTURE, clip={"x": 0, "y": 0, "width": _WIDTH, "height": bottom + _MARGIN})
    print(f"Wrote {PICTURE.relative_to(ROOT)} ({PICTURE.stat().st_size // 1000} kB)")


if __name__ == "__main__":
    main()
