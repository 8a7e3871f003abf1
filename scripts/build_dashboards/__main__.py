"""Builds the templates from which `otel-effects dashboards` writes. Needs Python 3.11 and grafana-foundation-sdk.

    python -m scripts.build_dashboards && otel-effects dashboards

`@{name}` marks the place of a setting.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from .overview import overview
from .tools import tools
from .trust import trust

TEMPLATES = Path(__file__).parents[2] / "otel_effects" / "_commands" / "monitoring" / "templates"


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for build in (overview, tools, trust):
        # Minified, since only a program reads them. A change is reviewed in dashboards/.
        text = json.dumps(build(), sort_keys=True, separators=(",", ":"))
        (folder / f"{build.__name__}.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else TEMPLATES)
