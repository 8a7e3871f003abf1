"""python -m scripts.preview [MOMENT...]: pictures of the dashboards in .cache/screenshots, and that of the README."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from tests.programs import ROOT

from .history import history, serving
from .stories import MOMENTS
from .viewer import configured_dashboards, viewer

PICTURES = ROOT / ".cache" / "screenshots"
README_PICTURE = ROOT / "docs" / "images" / "overview.png"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.preview")
    parser.add_argument("moments", nargs="*", metavar="MOMENT", help=f"Default: all of {', '.join(MOMENTS)}")
    parser.add_argument("--theme", choices=("dark", "light"), default="dark")
    parser.add_argument("--width", type=int, default=1440)
    args = parser.parse_args()
    if unknown := set(args.moments) - set(MOMENTS):
        parser.error(f"there is no moment {', '.join(sorted(unknown))}")

    dashboards = configured_dashboards()
    with tempfile.TemporaryDirectory() as folder, serving(history(), Path(folder)) as server:
        with viewer(server.address) as page:
            for moment in args.moments or MOMENTS:
                minute, chosen = MOMENTS[moment]
                for name, dashboard in dashboards.items():
                    page.draw(dashboard, minute, theme=args.theme, width=args.width, **chosen)
                    page.save(path := PICTURES / f"{moment}-{name}-{args.theme}-{args.width}.png")
                    print(path)
            if not args.moments:
                overview, (minute, chosen) = dashboards["overview"], MOMENTS["incident"]
                page.draw(overview, minute, width=1280, **chosen)
                first_graph = next(panel for panel in overview["panels"] if panel["type"] == "timeseries")
                page.save(README_PICTURE, down_to=first_graph["id"])
                print(README_PICTURE)


if __name__ == "__main__":
    main()
