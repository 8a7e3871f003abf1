"""A drill's results as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from otel_effects._commands.drill.fingerprint import digest
from otel_effects._commands.drill.output.text import conclusion
from otel_effects._commands.drill.pair import Pair
from otel_effects._commands.drill.rates import PooledOutcomes, pools_of
from otel_effects._commands.drill.spec import Drill
from otel_effects._commands.drill.tax import ResourceUsage, difference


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
            "control": _spent_record(control),
            "treatment": _spent_record(treatment),
            "difference": _spent_record(control and treatment and difference(treatment, control)),
            "fault_to_detection_seconds": pair.fault_to_detection,
            "fault_to_delivery_seconds": pair.fault_to_delivery,
        },
        "ending": pair.ending,
        "verdicts": list(pair.verdicts),
        "findings": [{"kind": kind, "tool": tool} for kind, tool in pair.findings],
        "fingerprint": pair.fingerprint and {"id": digest(pair.fingerprint), **pair.fingerprint},
    }


def _spent_record(spent: ResourceUsage | None) -> dict[str, Any] | None:
    return None if spent is None else spent._asdict()


def _pool_record(pool: PooledOutcomes) -> dict[str, Any]:
    rates = {
        name: {"value": round(rate.value, 4), "interval": [round(rate.low, 4), round(rate.high, 4)]}
        for name, rate in (pool.rates or {}).items()
    }
    return {**pool._asdict(), "rates": rates or None}
