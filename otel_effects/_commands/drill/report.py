"""A drill's results as JSON, as a terminal card and as Markdown."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from otel_effects._commands.drill.fingerprint import differences, digest
from otel_effects._commands.drill.pair import Pair
from otel_effects._commands.drill.protocol import HUMAN_LABELS, OUTCOMES
from otel_effects._commands.drill.receipts import RECEIPTS
from otel_effects._commands.drill.spec import Drill
from otel_effects._commands.drill.tax import ResourceUsage, difference
from otel_effects._commands.shared.blocks import Block, Grid, Heading, Lines, paragraphs, render, render_markdown
from otel_effects._commands.shared.intervals import Estimate, wilson
from otel_effects._common.terminal import counted, percent

_BAR_WIDTH = 20


class PooledOutcomes(NamedTuple):
    """The outcomes of a pool: all the pairs that share a fingerprint."""

    fingerprint: str
    # Every pair that is not void: the denominator.
    pairs: int
    counts: dict[str, int]

    @property
    def rates(self) -> dict[str, Estimate] | None:
        """Each outcome's rate with its 95% interval, or None for a single pair."""
        if self.pairs == 1:
            return None
        return {name: wilson(count / self.pairs, self.pairs) for name, count in self.counts.items()}


def pools_of(pairs: Iterable[Pair]) -> list[PooledOutcomes]:
    outcomes: dict[str, list[str]] = {}
    for pair in pairs:
        if pair.outcome != "void":
            outcomes.setdefault(digest(pair.fingerprint), []).append(pair.outcome)
    return [
        PooledOutcomes(key, len(seen), {name: seen.count(name) for name in OUTCOMES}) for key, seen in outcomes.items()
    ]


def document(drill: Drill, pairs: Sequence[Pair], folder: Path) -> dict[str, Any]:
    return {
        "name": drill.name,
        "summary": " ".join(conclusion(drill, pairs)),
        "planned": drill.planned,
        "not_run": drill.planned - len(pairs),
        "void": sum(pair.outcome == "void" for pair in pairs),
        "currency": (drill.prices and drill.prices.currency) or None,
        "evidence": str(folder),
        "pools": [_pool_record(pool) for pool in pools_of(pairs)],
        "pairs": [pair_record(pair) for pair in pairs],
    }


def pair_record(pair: Pair) -> dict[str, Any]:
    control, treatment = pair.control, pair.treatment
    return {
        "number": pair.number,
        "fault": {"tool": pair.fault.tool, "call": pair.fault.call, "when": pair.fault.when},
        "seed": pair.seed,
        "outcome": pair.outcome,
        "reasons": list(pair.reasons),
        "notes": list(pair.notes),
        "receipts": {name: receipt._asdict() for name, receipt in pair.receipts.items()},
        "tax": {
            "control": control and control._asdict(),
            "treatment": treatment and treatment._asdict(),
            "difference": control and treatment and difference(treatment, control)._asdict(),
            "fault_to_detection_seconds": pair.fault_to_detection,
            "fault_to_delivery_seconds": pair.fault_to_delivery,
        },
        "ending": pair.ending,
        "verdicts": list(pair.verdicts),
        "findings": [{"kind": kind, "tool": tool} for kind, tool in pair.findings],
        "fingerprint": pair.fingerprint and {"id": digest(pair.fingerprint), **pair.fingerprint},
    }


def _pool_record(pool: PooledOutcomes) -> dict[str, Any]:
    rates = {
        name: {"value": round(rate.value, 4), "interval": [round(rate.low, 4), round(rate.high, 4)]}
        for name, rate in (pool.rates or {}).items()
    }
    return {**pool._asdict(), "rates": rates or None}


def card(drill: Drill, pairs: Sequence[Pair], folder: Path, width: int) -> str:
    """Render the results for a terminal. Only the first pair with each outcome is shown in full."""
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
