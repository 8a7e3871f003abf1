"""When two findings are the same fault, for regression cases and for the report's groups."""

import re
from typing import NamedTuple

from otel_effects._model.verdict import Finding

# Ids, amounts, times and addresses: what differs between two turns that are alike.
_VARIABLE_PART = re.compile(r"(?<![\w.+@-])[\w.+@-]*?[\d@][\w.+@-]*")
_COMPARED_LENGTH = 1_000


class Answer(NamedTuple):
    """What a tool answered, without what differs from one record to the next."""

    status: str
    reason: str | None
    text: str


def answer_of(finding: Finding) -> Answer | None:
    call = finding.call
    return Answer(call.report.status, call.report.reason, shape(call.result or call.report.error)) if call else None


def shape(text: str | None) -> str:
    """Mask the ids and numbers in a text, so that similar texts compare equal."""
    return " ".join(_VARIABLE_PART.sub("#", (text or "")[:_COMPARED_LENGTH].casefold()).split()).rstrip(".!?")
