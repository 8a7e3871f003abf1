"""Write the Grafana dashboards for your settings."""

from __future__ import annotations

import argparse
from pathlib import Path

from otel_effects._commands.monitoring.dashboards.render import dashboard_files
from otel_effects._commands.monitoring.options import add_settings, read_settings, write_file

_SETTINGS = (
    "name",
    "selector",
    "keep_label",
    "landing_objective",
    "structured_budget",
    "prose_budget",
    "lost_budget",
    "blind_budget",
    "coverage_objective",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("dashboards"), metavar="FOLDER", help="Default: dashboards"
    )
    add_settings(parser, _SETTINGS)


def run(args: argparse.Namespace) -> int:
    for name, text in dashboard_files(read_settings(args)).items():
        write_file(args.output / name, text)
        print(args.output / name)
    return 0
