"""`otel-effects drill`."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from otel_effects._commands.drill.loading import load
from otel_effects._commands.drill.output.document import document
from otel_effects._commands.drill.output.text import card, markdown, progress_line
from otel_effects._commands.drill.pair import Pair
from otel_effects._commands.drill.session import new_folder, run_pairs
from otel_effects._commands.drill.spec import Drill
from otel_effects._commands.shared.progress import Progress
from otel_effects._common.errors import InputError

EXIT_FAILED = 1
EXIT_VOID = 3
EXIT_ABORTED = 130


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Exit status: 0 every pair passed (by default, only autonomous passes), 1 some did not, 2 bad file or usage, "
        "3 none failed but some were void, 130 stopped by hand."
    )
    parser.add_argument("file", metavar="FILE", help="the drill, in TOML")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object in place of the card")
    form.add_argument("--markdown", action="store_true", help="print Markdown in place of the card")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FOLDER", help="keep the evidence in a new folder here (the temporary one)"
    )


def run(args: argparse.Namespace) -> int:
    if os.name != "posix":
        raise InputError("the drill needs Linux, macOS or WSL, where it can end all that a task starts")
    drill = load(args.file)
    try:
        folder = new_folder(drill, args.output)
    except OSError as error:
        raise InputError(f"--output: no folder can be made for the evidence: {error}") from None
    pairs: list[Pair] = []
    progress = Progress(True if drill.planned > 1 else None)
    with _abort_signal() as abort:
        if progress.is_terminal:
            progress.update(progress_line(pairs, drill.planned))
        for pair in run_pairs(drill, folder, abort.is_set):
            pairs.append(pair)
            progress.update(progress_line(pairs, drill.planned))
        progress.clear()

    as_json, as_markdown = json.dumps(document(drill, pairs, folder), indent=2), markdown(drill, pairs, folder)
    for name, text in (("report.json", as_json), ("report.md", as_markdown)):
        (folder / name).write_text(text + "\n", encoding="utf-8")
    width = shutil.get_terminal_size((120, 24)).columns
    print(as_json if args.json else as_markdown if args.markdown else card(drill, pairs, folder, width))
    return EXIT_ABORTED if abort.is_set() else _status(drill, pairs)


def _status(drill: Drill, pairs: Sequence[Pair]) -> int:
    others = {pair.outcome for pair in pairs} - set(drill.passing)
    return EXIT_FAILED if others - {"void"} else EXIT_VOID if others else 0


@contextmanager
def _abort_signal() -> Iterator[threading.Event]:
    """A signal only raises a flag, so that the run is ended, torn down and reported in good order."""
    abort = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    # One that is ignored, as under nohup, stays so.
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, lambda *_: abort.set()) for number in numbers if is_main}
    try:
        yield abort
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
