"""An audit as `--json` prints it. Keys may be added, and none removed."""

from __future__ import annotations

import math
from typing import Any

from otel_effects._commands.audit.counts import RunGroup
from otel_effects._commands.audit.holes import Hole
from otel_effects._commands.audit.result import AuditResult
from otel_effects._commands.audit.truth import MAX_EXAMPLES, FieldComparison
from otel_effects._commands.audit.values import Cell

Json = dict[str, Any]


def as_json(audit: AuditResult) -> Json:
    truth = audit.truth
    return {
        "by": audit.by,
        "runs": audit.runs,
        "judged": audit.judged_something,
        "tests": audit.tests,
        "holes": [_hole(hole) for hole in audit.holes],
        "unproven": [_hole(hole) for hole in audit.unproven],
        "expected": [{**_hole(hole), "reason": reason} for hole, reason in audit.expected],
        "disagreements": [_disagreement(*entry) for entry in audit.disagreements],
        "truth": truth
        and {
            "key": truth.key,
            "matched": truth.matched,
            "only_in_record": audit.runs - truth.matched,
            "only_in_truth": len(truth.unrecorded),
            "only_in_truth_examples": truth.unrecorded[:MAX_EXAMPLES],
        },
        "groups": [_group(audit, group) for group in audit.groups],
        "notes": audit.notes,
    }


def _hole(hole: Hole) -> Json:
    return {
        "group": hole.group.name,
        "field": hole.field,
        "kind": hole.pattern.kind,
        "value": _finite(hole.pattern.value),
        "count": hole.here.part,
        "runs": hole.here.whole,
        "other_count": hole.elsewhere.part,
        "other_runs": hole.elsewhere.whole,
        "against": hole.against and hole.against.name,
        "p_value": float(f"{hole.p_value:.3g}"),
    }


def _disagreement(group: RunGroup, field: str, check: FieldComparison) -> Json:
    return {
        "group": group.name,
        "field": field,
        "disagree": check.disagree,
        "checked": check.checked,
        "examples": [
            {"key": key, "record": _finite(ours), "truth": _finite(true)} for key, ours, true in check.examples
        ],
    }


def _group(audit: AuditResult, group: RunGroup) -> Json:
    fields = {
        field: {
            "absent": group.absent(field),
            "zero": group.counts[field].zero,
            "nonzero": group.counts[field].nonzero,
            "checked": audit.check(group, field).checked,
            "standing": audit.standing(group, field),
        }
        for field in audit.fields
    }
    return {"group": group.name, "runs": group.runs, "too_small": group in audit.small_groups, "fields": fields}


def _finite(cell: Cell) -> Cell:
    """Infinity and NaN become text, since JSON has no such numbers."""
    return str(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell
