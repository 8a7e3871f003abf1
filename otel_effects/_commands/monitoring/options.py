"""The command-line options and the output that `rules` and `dashboards` share."""

from __future__ import annotations

import argparse
from dataclasses import fields
from pathlib import Path

from otel_effects._commands.monitoring.settings import RuleSettings
from otel_effects._common.errors import InputError


def add_settings(parser: argparse.ArgumentParser, shown: tuple[str, ...] | None = None) -> None:
    """One option for each setting in `shown`, or for all. A file may hold any, so that both commands can share it."""
    group = parser.add_argument_group("settings", "Options outrank the file. Repeat an option to give a list.")
    group.add_argument("--settings", metavar="FILE", help="A YAML file of settings, named with underscores.")
    for setting in fields(RuleSettings):
        if shown is not None and setting.name not in shown:
            continue
        option, default = "--" + setting.name.replace("_", "-"), setting.metadata["written"]
        meaning = setting.metadata["meaning"]
        if isinstance(default, bool):
            group.add_argument(option, action=argparse.BooleanOptionalAction, help=meaning)
            continue
        many = isinstance(default, list)
        if default:
            meaning += f" Default: {', '.join(default) if many else default}"
        group.add_argument(option, action="append" if many else "store", metavar="VALUE", help=meaning)


def read_settings(args: argparse.Namespace) -> RuleSettings:
    given = {each.name: value for each in fields(RuleSettings) if (value := getattr(args, each.name, None)) is not None}
    return RuleSettings.parse(given, args.settings)


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
