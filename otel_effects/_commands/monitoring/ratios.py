"""The counts and ratios that the rules and the dashboards share, so that both show the same numbers."""

from typing import NamedTuple

from otel_effects._model import names, vocabulary
from otel_effects._model.names import Metric


class Selection(NamedTuple):
    """The series of a metric that some PromQL label matchers select."""

    metric: Metric
    matchers: str = ""


class Ratio(NamedTuple):
    part: Selection
    whole: Selection


class Sum(NamedTuple):
    """The series of two metrics whose labels differ, counted together."""

    first: Selection
    second: Selection


Events = Selection | Sum
# A part and its whole, such as a `Ratio`.
Share = tuple[Events, Events]


def selections(events: Events) -> tuple[Selection, ...]:
    return events if isinstance(events, Sum) else (events,)


DEFINITE_PROBES = Selection(names.PROBES, 'result!="blind"')
CHECKED_CLAIMS = Selection(names.CLAIMS, 'record!="missing"')

DIVERGED = Ratio(Selection(names.COMPARISONS, 'diverged="true"'), Selection(names.COMPARISONS))
CONTRADICTED = Ratio(Selection(names.PROBES, 'result="contradicted"'), DEFINITE_PROBES)
BLIND = Ratio(Selection(names.PROBES, 'result="blind"'), Selection(names.PROBES))
# Not out of all probes: failed writes are always probed and the rest only sampled, which would dilute the losses.
LOST = Ratio(Selection(names.FINDINGS, 'finding="lost_write"'), Selection(names.CHECKED_WRITES))
# Only a completed turn owes a claim, so errors and pauses do not lower coverage.
COMPLETED = Selection(names.TURN_FIELDS, 'end="completed", field="claim"')
UNREAD = Ratio(Selection(names.TURN_FIELDS, f'{COMPLETED.matchers}, state="absent"'), COMPLETED)
# The landing rate is the product of these two: claims that the tools do not refute, and those that probes confirm.
UNREFUTED = Ratio(Selection(names.CLAIMS, 'record=~"supported|unclear"'), CHECKED_CLAIMS)
CONFIRMED = Ratio(
    Selection(names.WEIGHTED_CLAIMS, 'outcome="landed"'), Selection(names.WEIGHTED_CLAIMS, 'outcome=~"landed|lost"')
)
REFUTED = Ratio(Selection(names.CLAIMS, 'record="refuted"'), CHECKED_CLAIMS)
PROBED_CLAIMS = Selection(names.PROBED_CLAIMS, 'outcome=~"landed|lost"')

# Read from prose, these rest on the words alone, with no failed call beside them. So they never page by themselves.
TICKETS_IN_PROSE = ("phantom_claim", "misstated_value")

# These reasons are not the tool's fault: the write is accepted for later, capture is off, or a deploy cut the call.
_ANSWERED = f'reason!~"{"|".join(vocabulary.UNANSWERED)}"'
# Refusals are left out, so that a tool that never returns anything stays at 100% whatever its error rate does.
UNCLEAR = Ratio(
    Selection(names.WRITES, f'status="unknown", {_ANSWERED}'),
    Selection(names.WRITES, f'status!="not_done", {_ANSWERED}'),
)
