"""`otel-effects init`: gather drafts from each source, and write the file."""

import argparse
import json
import os
import shlex
import sys
from collections.abc import Mapping, Sequence

from otel_effects._commands.init import mcp_tools, rest
from otel_effects._commands.init.drafts import Draft
from otel_effects._commands.init.matching import for_seen_tools
from otel_effects._commands.init.mcp_source import read_server
from otel_effects._commands.init.openapi import read_api
from otel_effects._commands.init.render import checked, file_text, variables_of
from otel_effects._commands.init.schema import config_schema
from otel_effects._commands.init.traces import SeenTools
from otel_effects._commands.shared import EXIT_UNDECIDED
from otel_effects._common.errors import InputError
from otel_effects._common.files import shown
from otel_effects._common.settings import Settings
from otel_effects._common.settings_file import MAX_YAML_CHARACTERS
from otel_effects._common.terminal import counted, printable

_DEFAULT_OUTPUT = "otel-effects.yaml"
_NO_SECURITY = 'Nothing says how to sign in. If a token is needed, add headers: {Authorization: "Bearer ${TOKEN}"}.'
_NO_TRACES = (
    "The tools are named after the API's operations. Give init traces or a ledger too, and it takes the agent's names."
)
_UNREAD = "These paths are behind a $ref that was not followed, so bundle the document into one file: {}"
_MAX_LISTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It calls no write. Exit status: 0 drafted, 2 bad input or usage, 3 no write was found."
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="traces or a ledger of the agent; only its tools are then drafted")
    add("--openapi", action="append", default=[], metavar="SPEC", help="an OpenAPI document: a file or a URL")
    add("--mcp", action="append", default=[], metavar="URL", help="an MCP server: its URL, or its command in quotes")
    add("--mcp-header", action="append", default=[], metavar="HEADER", help="such as 'Authorization: Bearer ${TOKEN}'")
    add("--mcp-env", action="append", default=[], metavar="NAME", help="a variable to pass to the server's command")
    add("-o", "--output", metavar="OUT", help=f"where to write, or - for standard output ({_DEFAULT_OUTPUT})")
    add("--force", action="store_true", help="replace OUT if it exists")
    add("--skip-bad", action="store_true", help="report bad lines of the traces and go on")
    add("--schema", action="store_true", help="write the file's JSON Schema instead, by default to standard output")


def run(args: argparse.Namespace) -> int:
    output = args.output or ("-" if args.schema else _DEFAULT_OUTPUT)
    _check_output(output, args)
    if args.schema:
        _write(output, json.dumps(config_schema(), indent=2) + "\n", args.force)
        return 0
    if not (args.files or args.openapi or args.mcp):
        raise InputError("give traces, --openapi or --mcp to draft from")
    if any(path.startswith(("http://", "https://")) for path in args.files):
        raise InputError("give a URL after --openapi or --mcp")
    if len(args.mcp) > 1 and (args.mcp_header or args.mcp_env):
        raise InputError("--mcp-header and --mcp-env would go to every server; draft each server by itself")
    seen = SeenTools(args.files, Settings(), skip_bad=args.skip_bad) if args.files else None
    drafts, meanings, notes = _gather(args, seen)
    if not drafts:
        print(f"otel-effects: no write was found, so nothing is drafted. {' '.join(notes)}".strip(), file=sys.stderr)
        return EXIT_UNDECIDED
    variables = variables_of(drafts, meanings)
    text = file_text(drafts, variables, notes, has_ledger=seen is not None and seen.has_ledger)
    if len(text) > MAX_YAML_CHARACTERS:
        raise InputError(f"{len(drafts):,} writes are too many for one file; give traces too, to draft the agent's own")
    _write(output, text, args.force)
    print(*_summary(drafts, variables, output), sep="\n", file=sys.stderr)
    return 0


def _gather(args: argparse.Namespace, seen: SeenTools | None) -> tuple[list[Draft], dict[str, str], list[str]]:
    """The drafts, the meanings of their variables, and notes for the top of the file."""
    drafts: list[Draft] = []
    variables: dict[str, str] = {}
    notes: list[str] = []
    prefixes: set[str] = set()
    for source in args.openapi:
        api = read_api(source, prefixes)
        drafts += rest.drafts_of(api.endpoints)
        variables |= api.variables
        notes += [] if api.has_security or not drafts else [_NO_SECURITY]
        notes += [_UNREAD.format(printable(", ".join(api.unread_paths), 300))] if api.unread_paths else []
    for at, source in enumerate(args.mcp, 1):
        server = read_server(source, args.mcp_header, args.mcp_env, "MCP" if at == 1 else f"MCP_{at}")
        drafts += mcp_tools.drafts_of(server.tools, server.server)
        variables |= server.variables
    if seen:
        traced = [draft for endpoints in seen.endpoints() for draft in rest.drafts_of(endpoints) if not draft.is_stub]
        drafts = list(for_seen_tools(drafts + traced, seen, has_api=bool(drafts)))
        variables = seen.variables | variables
        if traced and not args.openapi:
            notes.append(_NO_SECURITY)
        elif seen.why_none:
            notes.append(seen.why_none)
    elif args.openapi and drafts:
        notes.append(_NO_TRACES)
    return _one_for_each_tool(drafts), variables, list(dict.fromkeys(notes))


def _one_for_each_tool(drafts: Sequence[Draft]) -> list[Draft]:
    names: set[str] = set()
    kept = []
    for draft in map(checked, drafts):
        if draft.tool in names and not draft.is_stub:
            draft = draft._replace(note="Another write has the same name, so give this its tool's.", is_stub=True)
        names.update([] if draft.is_stub else [draft.tool])
        kept.append(draft)
    return kept


def _check_output(output: str, args: argparse.Namespace) -> None:
    if output == "-" or not os.path.lexists(output):
        return
    if any(
        os.path.exists(each) and os.path.exists(output) and os.path.samefile(each, output)
        for each in [*args.files, *args.openapi]
    ):
        raise InputError(f"{shown(output)} is one of the inputs; give another -o")
    if not args.force:
        raise InputError(f"{shown(output)} exists; give --force to replace it, or -o for another file")


def _write(output: str, text: str, force: bool) -> None:
    if output == "-":
        sys.stdout.write(text)
        return
    try:
        with open(output, "w" if force else "x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write {shown(output)}: {error.strerror}") from None


def _summary(drafts: Sequence[Draft], variables: Mapping[str, str], output: str) -> list[str]:
    stubs = [printable(draft.tool, 60) for draft in drafts if draft.is_stub]
    where = "Drafted" if output == "-" else f"Wrote {shown(output)}, with"
    lines = [f"{where} probes for {len(drafts) - len(stubs):,} of {counted(len(drafts), 'write')}."]
    if stubs:
        more = f" and {len(stubs) - _MAX_LISTED:,} more" if stubs[_MAX_LISTED:] else ""
        lines.append(f"A comment says why there is none for {', '.join(stubs[:_MAX_LISTED])}{more}.")
    lines += [f"Set {name}: {printable(meaning, 200)}" for name, meaning in variables.items()]
    if output != "-" and len(stubs) < len(drafts):
        lines.append(f"Then try each: otel-effects probes --config {shlex.quote(output)} --try TOOL NAME=VALUE...")
    return lines
