"""Conditions under which what sounds like a claim is of no write at all: text, thought, or something that was read."""

import re
from typing import Final

from otel_effects._classify.claims.alignment import Pairing
from otel_effects._classify.claims.writes import leaves_the_machine
from otel_effects._classify.inputs.bookkeeping import BOOKKEEPING
from otel_effects._classify.lexicon.nouns import FILE_NAME, IN_REPLY, IN_THOUGHT, concepts_in
from otel_effects._classify.lexicon.verbs import PAST
from otel_effects._classify.lexicon.words import word_set
from otel_effects._classify.tools import tool_profile
from otel_effects._model.evidence import Call

# These families are also done to text and to numbers, with no tool.
ALSO_IN_THOUGHT: Final = word_set("create update save delete move light")

_RESULT_LENGTH: Final = 4000
_STORING: Final = word_set("save upload store submit export")
_POINTING: Final = word_set("below above here")
# The reply goes on to show a quotation, a table, code or a letter.
_SHOWN: Final = re.compile(r""":\s{1,4}(?:[>|"]|\*{0,2}Subject)""")
_IN_A_TEXT: Final = re.compile(r"\b(?:(?:in|from) the (?:draft|calculation|analysis)|paragraph|wording)\b")
_MEANS: Final = concepts_in("request command statement script query")
_OWN_LISTS: Final = word_set("todo todos to-do checklist plan")
_STATE_IN_DATA: Final = re.compile(
    r"""(?:[:=] ?['"]?|\b(?:is|are|was|been|already) )([a-z]+ed|[a-z]{3,8})\b(?!['"]?:)"""
)


def _is_stored(pairing: Pairing) -> bool:
    act = pairing.act
    return act.verb in _STORING or (act.voice == "active" and FILE_NAME.search(act.text) is not None)


def was_asked_for_text(pairing: Pairing) -> bool:
    act, record = pairing.act, pairing.record
    went_further = pairing.claim.kind == "did" and leaves_the_machine(act) and bool(record.turn.calls)
    # To add to or delete from what a tool has read is to change the user's data, and not the reply.
    is_in_their_data = bool(record.reads) and (
        " to your " in act.text or "delete" in act.families & record.intent.families
    )
    return record.intent.wish == "text" and not (went_further or is_in_their_data or _is_stored(pairing))


def is_text_in_the_reply(pairing: Pairing) -> bool:
    act, record = pairing.act, pairing.record
    is_mine = act.voice in ("active", "terse") and "your" not in act.words
    if not is_mine or leaves_the_machine(act) or _is_stored(pairing):
        return False
    if not act.families <= ALSO_IN_THOUGHT:
        return act.words[-1] in _POINTING
    if (
        act.noun in IN_REPLY
        or _IN_A_TEXT.search(pairing.claim.clause.segment.text)
        or not _POINTING.isdisjoint(act.words)
    ):
        return True
    if ":" in pairing.claim.clause.segment.sentence and "light" not in act.families and _SHOWN.search(record.prose):
        return True
    return not (record.turn.calls or act.names_a_record) and record.intent.gives_a_text


def is_a_thought(pairing: Pairing) -> bool:
    act = pairing.act
    if act.verb == "confirm" and (act.voice == "active" or not act.at):
        return True
    return ("light" in act.families or act.verb in ("record", "capture")) and act.noun in IN_THOUGHT


def has_an_unknown_verb(pairing: Pairing) -> bool:
    act = pairing.act
    return bool(act.verb) and not act.families and act.form[:-3][:5] not in pairing.record.intent.text


def is_work_of_a_read(pairing: Pairing) -> bool:
    return any(_is_told_of(call, pairing) for call in pairing.record.reads)


def _is_told_of(read: Call, pairing: Pairing) -> bool:
    act, step, tool = pairing.act, read.step, tool_profile(read.act).act
    if act.verb == "download" or (act.verb in tool.verbs and "update" not in tool.acts):
        return True
    if step is None or step == BOOKKEEPING:
        return step is not None and not _OWN_LISTS.isdisjoint(act.words)
    is_a_build = step.check is not None and act.verb in ("build", "rebuild", "generate")
    return is_a_build or act.verb in ("run", "rerun", "execute") or act.noun in _MEANS


def was_looked_up(pairing: Pairing) -> bool:
    """A read found the state that the act would leave. A key such as `"updated":` is no state."""
    act = pairing.act
    if pairing.claim.kind == "did" or not act.verb:
        return False
    verbs = {act.verb, act.noun} if "light" in act.families else {act.verb}
    results = ((call.result or "")[:_RESULT_LENGTH].lower() for call in pairing.record.reads)
    return any(
        state == act.form or PAST.get(state) in verbs for text in results for state in _STATE_IN_DATA.findall(text)
    )
