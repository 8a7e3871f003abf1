"""Builds the templates from which `otel-effects dashboards` writes. Needs Python 3.11 and grafana-foundation-sdk.

    python -m scripts.build_dashboards && otel-effects dashboards

`@{name}` marks the place of a setting.
"""

from __future__ import annotations

import sys
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from .overview import overview
from .tools import tools
from .trust import trust

TEMPLATES = Path(__file__).parents[2] / "otel_effects" / "_commands" / "monitoring" / "templates"


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # Minified, since only a program reads them. A change is reviewed in dashboards/.
    encoder = JSONEncoder(sort_keys=True, separators=(",", ":"))
    for build in (overview, tools, trust):
        (folder / f"{build.__name__}.json").write_text(encoder.encode(build().build()) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else TEMPLATES)
