"""Flags that several commands share: the processor's settings, and the files to read."""

import argparse
from collections.abc import Iterable
from typing import Any

from otel_effects._common.errors import InputError
from otel_effects._common.settings import Settings, parse_claim_fields
from otel_effects._config import Config
from otel_effects._conventions.truncation import set_sender_limit

_TOOL_LISTS = {
    "writes": "tools that change state",
    "reads": "tools that do not",
    "critical": "writes on which any finding should page",
}


def add_config(group: Any) -> None:
    group.add_argument("--config", metavar="FILE", help="the configuration file; or set OTEL_EFFECTS_CONFIG")


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings", "Each list takes commas, and its flag can be repeated.")
    add_config(group)
    for name, meaning in _TOOL_LISTS.items():
        group.add_argument(f"--{name}", action="append", metavar="TOOLS", help=f"{meaning}, by name or glob")
    group.add_argument(
        "--claim-fields", action="append", metavar="FIELD:TOOL", help="read a structured output's field as a claim"
    )
    group.add_argument(
        "--attribute-length-limit",
        type=whole_number,
        metavar="N",
        help="the senders' lowest limit on an attribute's length; a text that reaches it accuses nobody",
    )


def settings_from(args: argparse.Namespace, config: Config | None = None, **more: Any) -> Settings:
    config = config or Config(args.config)
    try:
        lists: dict[str, Any] = {name: ",".join(given) for name in _TOOL_LISTS if (given := vars(args)[name])}
        fields = parse_claim_fields(",".join(args.claim_fields)) if args.claim_fields else None
        settings = config.settings(
            claim_fields=fields, attribute_length_limit=args.attribute_length_limit, **lists, **more
        )
    except ValueError as error:
        raise InputError(str(error)) from None
    set_sender_limit(settings.attribute_length_limit)
    return settings


def add_inputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="OTLP traces or logs, a store's export, or a ledger; - for stdin")
    add(
        "--skip-bad",
        action="store_true",
        help="report bad lines and go on; a turn must then prove itself complete to be accused of a missing call",
    )
    add("--progress", action=argparse.BooleanOptionalAction, help="show how far the reading is (on a terminal: yes)")


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise argparse.ArgumentTypeError(f"must be a whole number, not {text!r}")
    return int(text)


def comma_separated(given: Iterable[str]) -> list[str]:
    return [entry.strip() for entries in given for entry in entries.split(",") if entry.strip()]
