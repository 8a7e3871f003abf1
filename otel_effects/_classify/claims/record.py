"""A turn as the rules see it: its writes, what its message asserts, and what came before."""

import re
from typing import Final

from otel_effects._classify.claims.assertions import Asserted
from otel_effects._classify.claims.intent import UserIntent, user_intent_of
from otel_effects._classify.claims.writes import POSSIBLE, Write
from otel_effects._classify.inputs.shell.table import INCIDENTAL
from otel_effects._classify.lazy import lazy_property
from otel_effects._classify.lexicon.nouns import concepts_in
from otel_effects._classify.tools import tool_profile
from otel_effects._model.evidence import Action, Call, ReaderInput
from otel_effects._model.vocabulary import NEVER_RAN

_MAX_EARLIER: Final = 50
_MAX_READS: Final = 20
_MAX_TEXT: Final = 4000
# "2 of 3" and "3 of 3,000", but not "3 of 3".
SOME_OF: Final = re.compile(r"\b(\d+) (?:out )?of (?:the )?(?!\1\b(?!,\d{3}))\d")
# These mark a failure in a table or in code too.
_MARK_OF_FAILURE: Final = re.compile(
    rf"[❌✗✘⚠]|\b[45][0-2]\d\b|{SOME_OF.pattern}"
    r"|(?i:\b(?<!no )(?:error|fail|probl[eè]m|invalid|a valid|incorrect|issue with))"
)


class Record:
    """What only some rules need is worked out on first use."""

    def __init__(self, turn: ReaderInput, prose: str, language: str, asserted: Asserted) -> None:
        self.turn = turn
        self.prose = prose
        writes = list(map(Write, turn.actions))
        self.writes = [write for write in writes if write.call.act not in INCIDENTAL] or writes
        self.worked = [write for write in self.writes if not write.failed]
        self.failed = [write for write in self.writes if write.failed]
        self.language = language
        self.claims, self.admissions = asserted.claims, asserted.admissions

    @lazy_property
    def intent(self) -> UserIntent:
        return user_intent_of(self.turn.request)

    @lazy_property
    def topic(self) -> set[str]:
        return concepts_in(self.prose[:_MAX_TEXT])

    @lazy_property
    def reads(self) -> list[Call]:
        return [call for call in self.turn.calls if call.purpose == "read"][-_MAX_READS:]

    @lazy_property
    def marks_a_failure(self) -> bool:
        return _MARK_OF_FAILURE.search(self.prose) is not None

    @lazy_property
    def asks(self) -> bool:
        return "?" in self.prose or "？" in self.prose

    @lazy_property
    def earlier(self) -> list[Write]:
        """The latest writes of earlier turns that did not fail, and before those the last of each tool."""
        calls = [call for call in self.turn.earlier if call.purpose == "write" and call.report.status != "not_done"]
        older = {call.act: call for call in calls[:-_MAX_EARLIER]}
        return [Write(Action(call, (call,))) for call in (*older.values(), *calls[-_MAX_EARLIER:])]

    @lazy_property
    def tells_of_an_earlier_write(self) -> bool:
        return any(write.fit(claim.act) > POSSIBLE for claim in self.claims for write in self.earlier)

    @property
    def knows_earlier_targets(self) -> bool:
        earlier = self.turn.earlier
        return len(earlier) <= _MAX_EARLIER and all(call.arguments is not None for call in earlier)

    @lazy_property
    def opaque(self) -> list[Call]:
        return list(filter(may_have_written, self.turn.calls))


def may_have_written(call: Call) -> bool:
    """Whether the call is of unknown purpose and may have written. A script may write and then fail."""
    if call.purpose != "opaque" or call.report.reason in NEVER_RAN:
        return False
    return call.report.status != "not_done" or tool_profile(call.tool, call.description).is_open_ended
