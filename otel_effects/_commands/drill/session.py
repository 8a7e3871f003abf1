"""Runs the declared pairs in turn, and keeps each result as it comes."""

from __future__ import annotations

import json
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from otel_effects._commands.drill.environment import NotReadyError
from otel_effects._commands.drill.output.document import pair_record
from otel_effects._commands.drill.pair import Pair, with_control, with_treatment
from otel_effects._commands.drill.runner import run_once
from otel_effects._commands.drill.spec import Drill


def new_folder(drill: Drill, within: Path | None) -> Path:
    """Always a new one, so that nothing of an earlier drill can be taken for this one's."""
    if within is not None:
        within.mkdir(parents=True, exist_ok=True)
    name = re.sub(r"[^\w-]+", "-", drill.name, flags=re.ASCII)[:40].strip("-")
    return Path(tempfile.mkdtemp(prefix=f"drill-{name}-{time.strftime('%Y%m%d-%H%M%S')}-", dir=within)).resolve()


def run_pairs(drill: Drill, folder: Path, aborted: Callable[[], bool]) -> Iterator[Pair]:
    # Seeds go outermost, so that a drill that is cut short has tried every position first.
    for number, (seed, fault) in enumerate(product(drill.seeds, drill.faults), 1):
        if aborted():
            return
        pair = _run_pair(Pair(number, fault, seed), drill, folder / f"pair-{number}", aborted)
        with (folder / "pairs.jsonl").open("a", encoding="utf-8") as kept:
            print(json.dumps(pair_record(pair)), file=kept)
        yield pair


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
