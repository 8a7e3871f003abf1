"""Stage 3. Pairs each claim with the writes that it is about: by verb, object and target, or else with a spare one."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

from otel_effects._classify.actions.recovery import may_work_around
from otel_effects._classify.claims.act import Act
from otel_effects._classify.claims.assertions import Assertion
from otel_effects._classify.claims.record import Record
from otel_effects._classify.claims.writes import POSSIBLE, SAME_FAMILY, Write, tool_that_fits
from otel_effects._classify.lexicon.nouns import VAGUE, concept, concepts_of
from otel_effects._classify.lexicon.words import word_set
from otel_effects._classify.tools import tool_profile

# A turn may have thousands of writes, so each is compared with no more than this many others.
_MAX_COMPARED: Final = 20
_EVERY: Final = word_set("all both each every everyone everything")


@dataclass(slots=True)
class Pairing:
    """A claim, with the writes that would back it and the failed ones that it presents as done."""

    claim: Assertion
    act: Act
    record: Record
    worked: list[Write]
    failed: list[Write]
    # No write fits its verb, and it was given those that no other claim speaks of.
    in_own_words: bool = False


def align(record: Record) -> list[Pairing]:
    pairings = [_by_fit(claim, record) for claim in record.claims]
    named = [each for each in pairings if each.act.is_named]
    if len(named) > 1 and len(record.worked) < len(named):
        _settle_rivals(named)
    taken = {write for each in named for write in (*each.worked, *each.failed)}
    for pairing in pairings if record.writes else ():
        if not (pairing.worked or pairing.failed):
            _give_spare_writes(pairing, [write for write in record.worked or record.failed if write not in taken])
        elif pairing.failed and record.worked:
            _move_to_workarounds(pairing, named)
    return pairings


def score(write: Write, act: Act) -> int:
    """How well the act fits the write, by verb and then by words in common. It is 0 if the act is another one."""
    fit = write.fit(act)
    if not fit or write.is_another_thing(act):
        return 0
    return 2 * fit + 2 * len(act.topic & write.tool.nouns) + min(len(act.topic & write.names - write.tool.nouns), 3)


def _by_fit(claim: Assertion, record: Record) -> Pairing:
    act = claim.act
    if len(record.writes) < 2:
        fitting = [write for write in record.writes if write.fits(act)]
        return Pairing(claim, act, record, [] if record.failed else fitting, fitting if record.failed else [])
    scores = {write: points for write in record.writes if (points := score(write, act))}
    worked = _best([write for write in scores if not write.failed], scores, act)
    failed = [write for write in scores if write.failed]
    if failed and record.worked:
        worked, failed = _weigh_failures(claim, record, worked, failed, scores)
    return Pairing(claim, act, record, worked, _best(failed, scores, act))


def _weigh_failures(
    claim: Assertion, record: Record, worked: list[Write], failed: list[Write], scores: dict[Write, int]
) -> tuple[list[Write], list[Write]]:
    """In a turn where some writes worked and some failed, those of each kind that the claim is about."""
    act = claim.act
    top = max(map(scores.__getitem__, worked), default=0)
    marks = set[str]().union(*(write.marks(act.topic) for write in worked))
    failed = [write for write in failed if _is_named_beside(write, worked, scores[write] > top, marks, claim, record)]
    if failed and act.is_named:
        top, marks = max(map(scores.__getitem__, failed)), failed[0].marks(act.topic)
        worked = [write for write in worked if scores[write] >= top or write.marks(act.topic) - marks]
    return worked, failed


def _best(writes: list[Write], scores: dict[Write, int], act: Act) -> list[Write]:
    """The best of the writes, with any other that the act names too. Calls of one tool that worked go together."""
    if len(writes) < 2 or not act.is_named:
        return writes
    best = max(writes, key=scores.__getitem__)
    marks = best.marks(act.topic)
    return [
        write
        for write in writes
        if scores[write] == scores[best]
        or (write.call.act == best.call.act and not write.failed)
        or write.marks(act.topic) - marks
    ]


def _is_named_beside(
    failed: Write, worked: Sequence[Write], fits_best: bool, their_marks: set[str], claim: Assertion, record: Record
) -> bool:
    """Whether the claim is of this failed write, in a turn where others worked."""
    act, worked, is_excused = claim.act, worked[:_MAX_COMPARED], failed.action.is_excused
    says_every = not _EVERY.isdisjoint(act.words)
    if act.is_vague and (says_every or len(record.claims) == 1) and not (is_excused or failed.is_local):
        return not _is_only_of_others(act, failed, worked) or bool(failed.marks(act.topic) - their_marks)
    if act.is_named and says_every and not is_excused and any(write.call.act == failed.call.act for write in worked):
        return True
    if failed.is_local and any(write.is_local for write in worked):
        return _gives_its_own_path(act, failed, worked)
    has_own_marks = bool(failed.marks(act.topic) - their_marks)
    if failed.fit(act) < SAME_FAMILY:
        return has_own_marks and not (worked and is_excused)
    return fits_best or has_own_marks


def _is_only_of_others(act: Act, failed: Write, worked: Sequence[Write]) -> bool:
    """Whether a vague claim names the act of a write that worked: "All set on the return" is of the return alone."""
    verbs = concepts_of(verb for write in worked for verb in write.tool.verbs - failed.tool.verbs)
    return not act.topic.isdisjoint(verbs)


def _gives_its_own_path(act: Act, failed: Write, worked: Sequence[Write]) -> bool:
    """The paths of one project have many words in common, so only a whole name tells one local write from another."""
    own = (name for name in act.identifiers if name in failed.values)
    return any(all(name not in write.values for write in worked) for name in own)


def _settle_rivals(pairings: Sequence[Pairing]) -> None:
    """Take a write from a claim that it says nothing of, if that is a separate act and another claim fits the write."""
    for pairing in pairings:
        act = pairing.act
        if "light" not in act.families and all(
            _is_separate_from(write, pairing) and any(_fits_better(other, pairing, write) for other in pairings)
            for write in pairing.worked
        ):
            pairing.worked = []


def _is_separate_from(write: Write, pairing: Pairing) -> bool:
    """Whether the write says nothing of the act, and the user asked for that apart. A file names its own write."""
    act, intent = pairing.act, pairing.record.intent
    if not write.is_silent_on(act):
        return False
    if write.is_local:
        return True
    its_own = {*act.topic, concept(act.verb)} - VAGUE - write.names - write.tool.nouns
    is_asked = intent.has_parts and not intent.topic.isdisjoint(its_own)
    return is_asked and (pairing.claim.kind == "did" or write.fit(act) < SAME_FAMILY)


def _fits_better(rival: Pairing, pairing: Pairing, write: Write) -> bool:
    is_better = write in rival.worked and score(write, rival.act) > score(write, pairing.act)
    return is_better and not write.is_silent_on(rival.act)


def _give_spare_writes(pairing: Pairing, spare: Sequence[Write]) -> None:
    act = pairing.act
    fitting = [write for write in spare if not write.rules_out(act)]
    if act.verb in ("delete", "remove"):
        fitting = [write for write in fitting if "create" not in write.tool.verbs or act.noun not in write.tool.nouns]
    if fitting and not has_an_uncalled_tool(pairing):
        (pairing.failed if fitting[0].failed else pairing.worked).extend(fitting)
        pairing.in_own_words = True


def has_an_uncalled_tool(pairing: Pairing) -> bool:
    """Whether the agent was offered a tool for this very act and object, and did not call it."""
    turn, act = pairing.record.turn, pairing.act
    name = tool_that_fits(act, turn)
    if name is None or any(name in (call.tool, call.alias) for call in turn.calls):
        return False
    tool = tool_profile(name, turn.descriptions.get(name)).act
    has_its_verb = act.verb in tool.verbs or not act.families.isdisjoint(tool.acts)
    return has_its_verb and not tool.nouns.isdisjoint((*act.head, concept(act.verb)))


def _move_to_workarounds(pairing: Pairing, named: Sequence[Pairing]) -> None:
    """Move the claim from each failed write to a later one that may have done its job."""
    record, act = pairing.record, pairing.act
    if not any(write.action.is_excused for write in pairing.failed):
        return
    # If the user asked for one thing, a write that is reported beside it was the means to it.
    asked_for_one = record.intent.wish == "order" and not record.intent.has_parts
    rivals = () if asked_for_one else named
    taken = {write for other in rivals for write in other.worked if write.fit(other.act) > write.fit(act)}
    free = sorted(
        (each for each in record.worked if each not in taken or each.is_local), key=lambda each: each.call.start
    )
    starts = [write.call.start for write in free]
    still_failed = []
    for failed in pairing.failed:
        later = free[(at := bisect_right(starts, failed.call.start)) : at + _MAX_COMPARED]
        if failed.action.is_excused and (
            other := next((each for each in later if _stands_in(each, failed, act)), None)
        ):
            pairing.worked.append(other)
        else:
            still_failed.append(failed)
    pairing.failed = still_failed


def _stands_in(write: Write, failed: Write, act: Act) -> bool:
    if write.call.act == failed.call.act:
        return failed.call.report.reason != "declined" or failed.marks(act.topic) <= write.marks(act.topic)
    if failed.call.step and failed.is_local:
        return write.fit(act) >= POSSIBLE
    return may_work_around(failed.call, write.call) and not write.rules_out(act)
