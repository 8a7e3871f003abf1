"""The thresholds that let `check` pass or fail a CI job."""

import argparse
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from otel_effects._commands.check.rates import Rate, rates_of
from otel_effects._commands.shared.options import whole_number
from otel_effects._commands.shared.summary import Summary
from otel_effects._common.terminal import percent

ThresholdState = Literal["passed", "failed", "undecided"]

# Each flag's name, and the rate that it bounds.
_OF_RATES = {
    "min_landing": "landing",
    "max_divergence": "divergence",
    "max_probe_failure": "probe_failure",
    "max_unread": "unread",
}


class Limit(NamedTuple):
    """The lowest or the highest value that a rate may have."""

    share: float
    is_floor: bool

    def is_missed_by(self, value: float) -> bool:
        # A rate that is exactly at its limit passes, whatever rounding did to either.
        return round(self.share - value if self.is_floor else value - self.share, 12) > 0

    def __str__(self) -> str:
        return f"at {'least' if self.is_floor else 'most'} {self.share * 100:g}%"


class ThresholdResult(NamedTuple):
    state: ThresholdState
    text: str


def add_thresholds(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "thresholds", "With any of these, the status is 1 only if one fails, and 3 if one cannot be decided."
    )
    for name in _OF_RATES:
        group.add_argument("--" + name.replace("_", "-"), type=_share, metavar="RATE", help="such as 2.5%% or 0.025")
    group.add_argument("--max-findings", type=whole_number, metavar="N", help="findings that the filters list")
    group.add_argument("--min-turns", type=whole_number, metavar="N", help="with fewer turns, nothing is decided")


def limits_of(flags: Mapping[str, Any]) -> dict[str, Limit]:
    """The limit that a flag sets for each field of `Rates`."""
    given = ((name, rate) for name, rate in _OF_RATES.items() if flags[name] is not None)
    return {rate: Limit(flags[name], is_floor=name.startswith("min")) for name, rate in given}


def apply_thresholds(
    limits: Mapping[str, Any], summary: Summary, found: int | None, *, has_rates: bool
) -> list[ThresholdResult]:
    """`found` is the number of findings, or None if nothing could have been found."""
    rates = rates_of(summary)
    results = [_of_rate(getattr(rates, rate), limit, has_rates=has_rates) for rate, limit in limits_of(limits).items()]
    max_findings = limits["max_findings"]
    if max_findings is None and not results and limits["min_turns"] is not None:
        max_findings = 0  # --min-turns alone must not let every finding pass
    if max_findings is not None:
        is_unproven = found is None or summary.judged_nothing
        state: ThresholdState = "failed" if (found or 0) > max_findings else "undecided" if is_unproven else "passed"
        results.append(ThresholdResult(state, f"Findings: {found or 0:,}; at most {max_findings:,} allowed"))
    if (min_turns := limits["min_turns"]) is not None:
        if summary.turns < min_turns:
            results = [result._replace(state="undecided") for result in results]
        state = "undecided" if summary.turns < min_turns else "passed"
        results.append(ThresholdResult(state, f"Turns: {summary.turns:,}; at least {min_turns:,} needed"))
    return results


def _of_rate(rate: Rate, limit: Limit, *, has_rates: bool) -> ThresholdResult:
    bound = f"{limit} {'needed' if limit.is_floor else 'allowed'}"
    if rate.value is None or not has_rates:
        return ThresholdResult("undecided", f"{rate.name}: {percent(None)}; {bound}")
    return ThresholdResult(
        "failed" if limit.is_missed_by(rate.value) else "passed", f"{rate.name}: {rate.brief}; {bound}"
    )


def _share(text: str) -> float:
    written = text.strip().replace(",", ".")
    with suppress(ValueError):
        value = float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
        if 0 <= value <= 1:
            return value
    raise argparse.ArgumentTypeError(f"must be from 0 to 1, or have a % sign, such as 2.5%; it is {text!r}")
