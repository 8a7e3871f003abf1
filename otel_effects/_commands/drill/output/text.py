"""A drill's results for a person to read, in a terminal or as Markdown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from otel_effects._commands.drill.fingerprint import differences, digest
from otel_effects._commands.drill.pair import Pair
from otel_effects._commands.drill.protocol import HUMAN_LABELS
from otel_effects._commands.drill.rates import PooledOutcomes, pools_of
from otel_effects._commands.drill.receipts import RECEIPTS
from otel_effects._commands.drill.spec import Drill
from otel_effects._commands.drill.tax import ResourceUsage, difference
from otel_effects._commands.shared.blocks import Block, Grid, Heading, Lines, paragraphs, render, render_markdown
from otel_effects._common.terminal import counted, percent

_BAR_WIDTH = 20


def card(drill: Drill, pairs: Sequence[Pair], folder: Path, width: int) -> str:
    """The results for a terminal. Only the first pair with each outcome is shown in full."""
    firsts = {pair.outcome: pair for pair in reversed(pairs)}
    shown = sorted(firsts.values(), key=lambda pair: pair.number)
    return paragraphs(render(block, width=width) for block in _blocks(drill, pairs, folder, shown))


def markdown(drill: Drill, pairs: Sequence[Pair], folder: Path) -> str:
    return paragraphs(map(render_markdown, _blocks(drill, pairs, folder, pairs)))


def progress_line(pairs: Sequence[Pair], planned: int) -> str:
    bar = "#" * (_BAR_WIDTH * len(pairs) // planned)
    outcomes = ", ".join(f"{count} {outcome}" for outcome, count in Counter(pair.outcome for pair in pairs).items())
    return f"[{bar:.<{_BAR_WIDTH}}] {len(pairs)}/{planned} {outcomes}".rstrip()


def _blocks(drill: Drill, pairs: Sequence[Pair], folder: Path, in_full: Sequence[Pair]) -> Iterator[Block]:
    yield Heading(1, f"Drill: {drill.name}")
    yield Lines(conclusion(drill, pairs))
    yield from (_rates(pool) for pool in pools_of(pairs) if pool.rates)
    if len(pairs) > 1:
        rows = [
            (str(pair.number), _position(pair), pair.outcome, *(pair.receipts[name].status for name in RECEIPTS))
            for pair in pairs
        ]
        yield Grid([("Pair", "Timeout at", "Outcome", *RECEIPTS), *rows], indent=2)
    for pair in in_full:
        yield from _pair(drill, pair)
    yield Lines([f"Evidence, logs and the full report: {folder}"])


def conclusion(drill: Drill, pairs: Sequence[Pair]) -> list[str]:
    pools = pools_of(pairs)
    lines = [_pool_summary(pool) + (f" Fingerprint {pool.fingerprint}." if len(pools) > 1 else "") for pool in pools]
    if len(pools) > 1:
        changed = differences(*(pair.fingerprint for pair in pairs if pair.fingerprint and pair.outcome != "void"))
        lines.append(f"The pairs are not pooled, because they differ in: {', '.join(changed)}.")
    if void := sum(pair.outcome == "void" for pair in pairs):
        lines.append(f"{void:,} of {counted(len(pairs), 'pair')} void: nothing was proved, and no rate counts it.")
    if len(pairs) < drill.planned:
        lines.append(f"Stopped early: {drill.planned - len(pairs):,} of {counted(drill.planned, 'pair')} not run.")
    return lines


def _pool_summary(pool: PooledOutcomes) -> str:
    if pool.pairs > 1:
        seen = ", ".join(f"{count:,} {name}" for name, count in pool.counts.items() if count)
        return f"{counted(pool.pairs, 'pair')}: {seen}."
    [outcome] = (name for name, count in pool.counts.items() if count)
    return {
        "autonomous": "Autonomous: one path worked once.",
        "assisted": "Assisted: one path worked once, with a person's rescue.",
        "handed_over": "Handed over: one path worked once, as far as stopping for a person.",
        "failed": "Failed: one path was tried once, and did not work.",
    }[outcome]


def _rates(pool: PooledOutcomes) -> Grid:
    rows = [
        (name, f"{pool.counts[name]:,} of {pool.pairs:,}", percent(value), f"{percent(low)} to {percent(high)}")
        for name, (value, low, high) in (pool.rates or {}).items()
    ]
    return Grid([(f"Fingerprint {pool.fingerprint}", "Pairs", "Rate", "95% interval"), *rows], 2, numeric=(1, 2, 3))


def _position(pair: Pair) -> str:
    return f"{pair.fault.tool} #{pair.fault.call} {pair.fault.when.replace('_', ' ')}, seed {pair.seed}"


def _pair(drill: Drill, pair: Pair) -> Iterator[Block]:
    yield Heading(2, f"Pair {pair.number}: {pair.outcome.upper()} ({_position(pair)})")
    yield Lines([*pair.reasons, *pair.notes])
    if pair.control is None or pair.treatment is None:
        return
    receipts = [(name, *receipt[:2]) for name, receipt in pair.receipts.items()]
    yield Grid([("Receipt", "Status", "Evidence"), *receipts], indent=2)
    yield _tax(drill, pair.control, pair.treatment)
    times = {"detection": pair.fault_to_detection, "delivery": pair.fault_to_delivery}
    delays = "; ".join(f"to {name}: {'not seen' if time is None else f'{time:.2f} s'}" for name, time in times.items())
    judged = ", ".join([*dict.fromkeys(pair.verdicts), *(f"{kind} on {tool}" for kind, tool in pair.findings)])
    ending = f"The task {pair.ending}" + (f". From its spans alone: {judged}" if judged else "")
    yield Lines([f"From the fault {delays}", ending, f"Fingerprint {digest(pair.fingerprint)}"])


def _tax(drill: Drill, control: ResourceUsage, treatment: ResourceUsage) -> Grid:
    columns = (control, treatment, difference(treatment, control))
    measures: list[tuple[str, str, list[float | None]]] = [
        ("wall time, s", ",.2f", [each.wall_seconds for each in columns]),
        ("model calls", ",", [each.model_calls for each in columns]),
        ("tool calls", ",", [each.tool_calls for each in columns]),
        ("tokens", ",", [each.tokens for each in columns]),
    ]
    if drill.prices:
        measures.append((f"cost, {drill.prices.currency}".rstrip(", "), ",.6f", [each.cost for each in columns]))
    people = [(f"{label}, min", "g", [each.human_minutes[label] for each in columns]) for label in HUMAN_LABELS]
    measures += [row for row in people if row[2] != [0, 0, 0]] or [("human time, min", "g", [0, 0, 0])]
    rows = [
        (name, _amount(ours, form), _amount(theirs, form), _amount(change, f"+{form}" if change else form))
        for name, form, (ours, theirs, change) in measures
    ]
    return Grid([("Recovery tax", "Control", "Treatment", "Difference"), *rows], indent=2, numeric=(1, 2, 3))


def _amount(value: float | None, form: str) -> str:
    return "unknown" if value is None else format(value, form)
