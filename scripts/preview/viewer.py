"""One page in Chromium, on which dashboards are drawn one after another."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Page, Route, sync_playwright

from otel_effects._commands.monitoring.dashboards import dashboard_files
from otel_effects._commands.monitoring.settings import RuleSettings
from otel_effects._config import Config
from tests.programs import program

from .bundle import bundle
from .traffic import CONFIG, START


def configured_dashboards() -> dict[str, Any]:
    """By name, as `otel-effects dashboards` writes them for the stories' configuration."""
    config = Config(CONFIG)
    files = dashboard_files(RuleSettings.parse({}, config=config), config.value("labels"))
    return {name.removesuffix(".json"): json.loads(text) for name, text in files.items()}


class Viewer:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._errors: list[str] = []
        page.on("pageerror", lambda error: self._errors.append(error.stack or error.message))
        page.on("console", lambda line: self._errors.append(line.text) if line.type == "error" else None)

    def draw(
        self,
        dashboard: Mapping[str, Any],
        minute: float,
        *,
        minutes: float = 60,
        theme: str = "dark",
        width: int = 1440,
        **chosen: str | list[str],
    ) -> dict[str, Any]:
        """What the dashboard displays for the `minutes` up to that minute of the stories, with those variables."""
        # Tall enough for all of it, since a table that is out of sight is not painted.
        rows = max(panel["gridPos"]["y"] + panel["gridPos"]["h"] for panel in dashboard["panels"])
        self._page.set_viewport_size({"width": width, "height": 100 + 38 * rows})
        options = {"from": _moment(minute - minutes), "to": _moment(minute), "chosen": chosen, "mode": theme}
        shown = self._page.evaluate("(text) => draw(...JSON.parse(text))", json.dumps([dashboard, options]))
        errors, self._errors = self._errors, []
        if errors:
            raise RuntimeError("\n".join(errors))
        return shown

    def save(self, path: Path, down_to: int | None = None) -> None:
        """A picture of what was drawn last: all of it, or down to the foot of the panel with that id."""
        self._page.wait_for_load_state("networkidle")
        box = self._page.locator("#dashboard").bounding_box()
        if down_to is not None:
            last = self._page.locator(f"#panel-{down_to}").bounding_box()
            box["height"] = last["y"] + last["height"] + 7
        self._page.screenshot(path=path, clip=box)


def _moment(minute: float) -> str:
    return datetime.fromtimestamp(START + 60 * minute, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.000Z")


@contextmanager
def viewer(prometheus: str) -> Iterator[Viewer]:
    """The page's files are answered from disk as if Prometheus served them, so its queries go straight there."""
    chromium, files = program("chromium"), bundle()

    def answer(route: Route) -> None:
        path = urlsplit(route.request.url).path
        file = files / (path[path.index("icons/") :] if "icons/" in path else Path(path).name)
        if file.is_file():
            route.fulfill(path=file)
        else:
            route.fulfill(status=204)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, timeout=120_000)
        page = browser.new_page(timezone_id="UTC", locale="en-GB")
        page.route(f"http://{prometheus}/preview/**", answer)
        opened = Viewer(page)
        page.goto(f"http://{prometheus}/preview/index.html", timeout=120_000)
        yield opened
        # An icon may still be on its way.
        page.unroute_all(behavior="wait")
