"""`otel-effects drill`: runs the declared pairs in turn, and writes their report."""

import argparse
import json
import os
import re
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path

from otel_effects._commands.drill.loading import load
from otel_effects._commands.drill.pair import Pair, with_control, with_treatment
from otel_effects._commands.drill.report import card, document, markdown, pair_record, progress_line
from otel_effects._commands.drill.runner import NotReadyError, run_once
from otel_effects._commands.drill.spec import Drill
from otel_effects._commands.shared import EXIT_FAILED, EXIT_INTERRUPTED, EXIT_UNDECIDED
from otel_effects._commands.shared.progress import Progress
from otel_effects._common.errors import InputError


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
        folder = _new_folder(drill, args.output)
    except OSError as error:
        raise InputError(f"--output: no folder can be made for the evidence: {error}") from None
    pairs: list[Pair] = []
    progress = Progress(True if drill.planned > 1 else None)
    with _abort_signal() as abort:
        if progress.is_terminal:
            progress.update(progress_line(pairs, drill.planned))
        # Seeds go outermost, so that a drill that is cut short has tried as many different faults as it could.
        for number, (seed, fault) in enumerate(product(drill.seeds, drill.faults), 1):
            if abort.is_set():
                break
            pairs.append(_run_pair(Pair(number, fault, seed), drill, folder / f"pair-{number}", abort.is_set))
            with (folder / "pairs.jsonl").open("a", encoding="utf-8") as kept:
                print(json.dumps(pair_record(pairs[-1])), file=kept)
            progress.update(progress_line(pairs, drill.planned))
        progress.clear()

    as_json, as_markdown = json.dumps(document(drill, pairs, folder), indent=2), markdown(drill, pairs, folder)
    for name, text in (("report.json", as_json), ("report.md", as_markdown)):
        (folder / name).write_text(text + "\n", encoding="utf-8")
    width = shutil.get_terminal_size((120, 24)).columns
    print(as_json if args.json else as_markdown if args.markdown else card(drill, pairs, folder, width))
    return EXIT_INTERRUPTED if abort.is_set() else _status(drill, pairs)


def _new_folder(drill: Drill, within: Path | None) -> Path:
    if within is not None:
        within.mkdir(parents=True, exist_ok=True)
    name = re.sub(r"[^\w-]+", "-", drill.name, flags=re.ASCII)[:40].strip("-")
    return Path(tempfile.mkdtemp(prefix=f"drill-{name}-{time.strftime('%Y%m%d-%H%M%S')}-", dir=within)).resolve()


def _run_pair(pair: Pair, drill: Drill, folder: Path, aborted: Callable[[], bool]) -> Pair:
    twin = "control"
    try:
        control = run_once(drill, pair.seed, None, folder / twin, aborted)
        pair = with_control(pair, drill, control)
        if pair.reasons:
            return pair
        twin = "treatment"
        return with_treatment(pair, drill, control, run_once(drill, pair.seed, pair.fault, folder / twin, aborted))
    except NotReadyError as error:
        return replace(pair, reasons=[f"the {twin} did not begin: {error}"])


def _status(drill: Drill, pairs: Sequence[Pair]) -> int:
    others = {pair.outcome for pair in pairs} - set(drill.passing)
    return EXIT_FAILED if others - {"void"} else EXIT_UNDECIDED if others else 0


@contextmanager
def _abort_signal() -> Iterator[threading.Event]:
    """Yield an event that SIGINT, SIGTERM or SIGHUP sets, so the current run can be stopped cleanly and reported."""
    abort = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    # A signal that is ignored, as under nohup, stays ignored.
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, lambda *_: abort.set()) for number in numbers if is_main}
    try:
        yield abort
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
