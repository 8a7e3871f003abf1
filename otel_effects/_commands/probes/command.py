"""`otel-effects probes`: parse the options, and show the coverage or try one probe."""

import argparse
import sys

from otel_effects._commands.probes.coverage import Coverage
from otel_effects._commands.probes.trial import try_probe
from otel_effects._commands.shared.inputs import Inputs
from otel_effects._commands.shared.options import add_settings, settings_from
from otel_effects._common.errors import InputError
from otel_effects._config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Exit status: 0 all is well; 1 a write has no probe, a probe was blind or matches no tool, or the record that "
        "was tried differs; 2 bad input or usage; 3 no write was seen, or the probe that was tried could not tell."
    )
    add = parser.add_argument_group("coverage").add_argument
    add("files", nargs="*", metavar="FILE", help="traces or ledgers; only a ledger shows how the file's probes did")
    add("--metrics", metavar="URL", help="the /metrics of a running processor or server, in place of files")
    add("--json", action="store_true", help="print one object for each tool, and for each probe that matches none")
    add("--skip-bad", action="store_true", help="report bad lines and go on")
    add = parser.add_argument_group("trying a probe", "It reads once, and writes nothing.").add_argument
    add(
        "--try",
        dest="trial",
        nargs="+",
        metavar=("TOOL", "NAME=VALUE"),
        help="a call that was made, with its arguments, result.id or kept attributes; values may be JSON",
    )
    add("--result", metavar="TEXT", help="""what that call returned, such as '{"id": 7}'""")
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    config = Config(args.config)
    settings = settings_from(args, config)
    if args.trial:
        if args.files or args.metrics or args.json:
            raise InputError("--try takes no files, --metrics or --json")
        return try_probe(config, settings, args.trial[0], args.trial[1:], args.result)
    if args.result is not None:
        raise InputError("--result needs --try")
    if args.files and args.metrics:
        raise InputError("give files or --metrics, and not both: each write counts once")
    if not (args.files or args.metrics or config.path):
        raise InputError("give --config, and traces, a ledger or --metrics to compare it with")
    coverage = Coverage(config.probes)
    if args.metrics:
        coverage.read_metrics(args.metrics)
    elif args.files:
        coverage.read_files(Inputs(args.files, settings, skip_bad=args.skip_bad, progress=None))
    sys.stdout.writelines(f"{line}\n" for line in (coverage.json_lines() if args.json else coverage.text_lines()))
    return coverage.status
