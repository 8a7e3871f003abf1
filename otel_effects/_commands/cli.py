"""The command line. Each command is a module with `add_arguments(parser)` and `run(args)`, loaded only when used."""

import argparse
import difflib
import errno
import io
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module

import otel_effects
from otel_effects._commands.shared import EXIT_BAD_INPUT, EXIT_CLOSED_PIPE, EXIT_INTERRUPTED
from otel_effects._common.errors import InputError

# Each command's module and summary.
COMMANDS = {
    "demo": ("demo.command", "Watch a scripted agent lose writes while its turns keep succeeding"),
    "init": ("init.command", "Draft a configuration file, with probes, from traces and API descriptions"),
    "probes": ("probes.command", "Show which writes are probed, or try a probe on a real record"),
    "check": ("check.command", "Judge the turns in OTLP trace files, or report on a ledger"),
    "recheck": ("recheck.command", "Read each failed write again, and list the records that are still wrong"),
    "rules": ("monitoring.rules", "Write Prometheus recording and alert rules"),
    "dashboards": ("monitoring.dashboards", "Write Grafana dashboards"),
    "serve": ("serve", "Receive OTLP traces from any language, and export the metrics"),
    "cases": ("cases.command", "Turn findings into regression cases for pytest"),
    "audit": ("audit.command", "Find holes in a record of runs"),
    "drill": ("drill.command", "Test a recovery on twin runs, one with an injected fault"),
}
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except InputError as error:
        print(f"otel-effects: {error}", file=sys.stderr)
        return EXIT_BAD_INPUT
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        _abandon_output()
        return EXIT_CLOSED_PIPE
    except OSError as error:
        if error.errno not in _DISK_FULL:
            raise
        # Left to Python, the status would be 1, which means a complete run with findings.
        _abandon_output()
        print(f"otel-effects: {error.filename or 'the output'} cannot be written: {error.strerror}", file=sys.stderr)
        return EXIT_BAD_INPUT


def _dispatch(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="otel-effects", description="Measure whether what an AI agent said it did really happened."
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, (module, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary + ".")
        if words[:1] == [name]:
            import_module(f"otel_effects._commands.{module}").add_arguments(command)
    args, unknown = parser.parse_known_args(words)
    if unknown:
        _refuse(commands.choices.get(args.command, parser), unknown)
    if args.command is None:
        if args.version:
            print("otel-effects", otel_effects.__version__)
            return 0
        parser.print_help(sys.stderr)
        return EXIT_BAD_INPUT
    status: int = import_module(f"otel_effects._commands.{COMMANDS[args.command][0]}").run(args)
    return status


def _refuse(parser: argparse.ArgumentParser, unknown: list[str]) -> None:
    """Report unknown arguments with the command's usage. argparse would show the whole program's."""
    flags = re.findall(r"--[\w-]+", parser.format_usage())
    close = difflib.get_close_matches(unknown[0].partition("=")[0], flags, 1, 0.8)
    parser.error(f"unrecognized arguments: {' '.join(unknown)}" + (f"; did you mean {close[0]}?" if close else ""))


def _abandon_output() -> None:
    """Point standard output at the null device, or Python's flush at exit would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
