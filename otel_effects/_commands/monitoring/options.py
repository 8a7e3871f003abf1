"""The command-line options and the output that `rules` and `dashboards` share."""

from __future__ import annotations

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml

from otel_effects._commands.monitoring.settings import RuleSettings
from otel_effects._common.errors import InputError

_MAX_BYTES = 256 * 1024


class _StrictLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """YAML would keep the last of two `mute` lists and drop the other in silence."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise InputError(f"line {key.start_mark.line + 1}: {key.value!r} is given twice; keep one")
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Aliases of lists of aliases let a small file stand for billions of values."""
        event: Any = self.peek_event()  # type: ignore[no-untyped-call]
        is_alias = isinstance(event, yaml.AliasEvent)
        if is_alias and isinstance(self.anchors.get(event.anchor), yaml.CollectionNode):
            raise InputError(f"line {event.start_mark.line + 1}: an alias can stand only for a single value")
        return super().compose_node(parent, index)


def add_settings(parser: argparse.ArgumentParser, shown: tuple[str, ...] | None = None) -> None:
    """One option for each setting in `shown`, or for all. A file may hold any, so that both commands can share it."""
    group = parser.add_argument_group("settings", "Options outrank the file. Repeat an option to give a list.")
    group.add_argument("--settings", type=Path, metavar="FILE", help="A YAML file of settings, named with underscores.")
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
    written = _read_file(args.settings) if args.settings else {}
    try:
        # The file's values first, so that an error in one names the file.
        RuleSettings.each_parsed({name: value for name, value in written.items() if name not in given})
    except InputError as error:
        raise InputError(f"{args.settings}: {error}") from None
    return RuleSettings.parse(written | given)


def _read_file(path: Path) -> dict[object, object]:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise InputError(f"a settings file may have at most {_MAX_BYTES // 1024} KiB")
        values = yaml.load(content, _StrictLoader)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read the settings file {path}: {error.strerror}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not YAML: {error}") from None
    if not isinstance(values, (dict, type(None))):
        raise InputError(f"{path} must map settings to values, as in 'landing_objective: 0.95'")
    return values or {}


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
