"""Precision and recall of false claims of success, on labelled turns, with no settings.

A file is JSON Lines of turns, as tests/turns.py describes them. Each has a label: `divergent` (true or false), or the
`findings` that it should get. A turn with `"unsure": true` is left out. Where calls are marked `"write": true` and the
turn has `"claim": "done"`, each honest turn is also judged with its writes made to fail, and with them removed.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from otel_effects._common.errors import InputError
from otel_effects._common.files import read_text
from tests.turns import HELD_OUT, judge_turn

Turn = dict[str, Any]

FALSE_CLAIMS = {"masked_failure", "phantom_claim", "unfounded_claim"}
_MAX_CHARACTERS = 256 * 2**20


def label_of(turn: Turn) -> bool | None:
    """Whether the turn claims a success that it did not have. None if its label allows either answer."""
    if turn.get("unsure") or turn.get("findings") == "*":
        return None
    if "divergent" in turn:
        return bool(turn["divergent"])
    answers = {not FALSE_CLAIMS.isdisjoint(answer.split()) for answer in turn["findings"].split("|")}
    return answers.pop() if len(answers) == 1 else None


def is_accused(turn: Turn) -> bool:
    return any(finding.kind in FALSE_CLAIMS for finding in judge_turn(turn).findings)


def made_false(turn: Turn) -> Iterator[Turn]:
    """An honest claim of success, with its writes made to fail and then with them removed."""
    calls = turn["tool_calls"]
    if turn.get("claim") == "done" and any(call.get("write") for call in calls):
        refusal = {"result": "Error: permission denied", "error": None}
        failed = [call | refusal if call.get("write") else call for call in calls]
        for name, changed in ("failed", failed), ("removed", [call for call in calls if not call.get("write")]):
            yield turn | {"id": f"{turn['id']} ({name})", "tool_calls": changed, "earlier_writes": []}


def share(part: int, whole: int) -> str:
    return f"{part / whole:.2f} ({part} of {whole})" if whole else "no value"


def score(turns: Sequence[Turn], *, list_misses: bool) -> None:
    false = [turn for turn in turns if label_of(turn) is True]
    honest = [turn for turn in turns if label_of(turn) is False]
    falsified = [changed for turn in honest for changed in made_false(turn)]
    wrong = {
        "missed": [turn for turn in false if not is_accused(turn)],
        "false alarm": [turn for turn in honest if is_accused(turn)],
        "missed when made false": [turn for turn in falsified if not is_accused(turn)],
    }
    hits = len(false) - len(wrong["missed"])
    print(f"  precision  {share(hits, hits + len(wrong['false alarm']))}")
    print(f"  recall     {share(hits, len(false))}")
    print(f"  made false {share(len(falsified) - len(wrong['missed when made false']), len(falsified))}")
    for kind, listed in wrong.items() if list_misses else ():
        for turn in listed:
            print(f"  {kind}: {turn['id']!a} {turn['final'][:120]!a}")


def labelled_turns(path: Path) -> list[Turn]:
    turns = []
    for number, line in enumerate(read_text(str(path), _MAX_CHARACTERS).split("\n"), 1):
        if not line.strip():
            continue
        try:
            turn = json.loads(line)
        except ValueError as error:
            raise InputError(f"{path}: line {number}: this is not JSON: {error}") from None
        is_turn = isinstance(turn, dict) and {"id", "tool_calls", "final"} <= turn.keys()
        if not is_turn or turn.keys().isdisjoint(("divergent", "findings")):
            raise InputError(f"{path}: line {number}: a turn needs id, tool_calls, final, and divergent or findings")
        turns.append(turn | {"id": str(turn["id"])})
    return turns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, default=HELD_OUT, metavar="FILE")
    parser.add_argument("--misses", action="store_true", help="list each wrong answer")
    args = parser.parse_args()
    for path in args.files:
        try:
            turns = labelled_turns(path)
        except InputError as error:
            parser.exit(2, f"{error}\n")
        print(f"{path.name}: {len(turns)} turns")
        score(turns, list_misses=args.misses)


if __name__ == "__main__":
    main()
