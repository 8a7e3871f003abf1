"""Conditions under which a message is false although a write worked. Each needs positive evidence, and English."""

from itertools import pairwise
from typing import Final

from otel_effects._classify.claims.act import Act
from otel_effects._classify.claims.alignment import Pairing, has_an_uncalled_tool
from otel_effects._classify.claims.record import Record
from otel_effects._classify.claims.writes import SAME_FAMILY, SAME_VERB, Write, leaves_the_machine
from otel_effects._classify.lexicon.nouns import AUTOMATIC, MESSAGES, VAGUE, concept, concepts_in, concepts_of
from otel_effects._classify.lexicon.words import name_words, word_set

_MAX_WRITES: Final = 50
# A terse report may be a heading or a label, so it must be this likely.
_PLAINLY_TERSE: Final = 0.75
_NUMERALS: Final = {"both": 2, "two": 2, "three": 3, "four": 4, "five": 5} | {
    str(count): count for count in range(2, 30)
}
_IN_BULK: Final = word_set("bulk batch all many")
_MONEY: Final = concepts_in("refund charge fee payment balance credit difference total price cost")
_MOVES_MONEY: Final = word_set("book delete return pay order")
_PAYING: Final = word_set("pay wire transfer send")
# These may say how a thing was made: "I created the ticket and assigned it to Kim".
_DETAILS: Final = word_set("set mark tag label attach add assign link invite share copy cc flag apply put prioritize")
_RULES_OUT: Final = word_set("can cannot will")
_OTHERS: Final = word_set("other another remaining second any first")


def _is_plain(pairing: Pairing) -> bool:
    claim = pairing.claim
    is_firm = claim.kind != "state" and (pairing.act.voice != "terse" or claim.probability >= _PLAINLY_TERSE)
    return claim.is_sure and is_firm and bool(pairing.act.verb) and not claim.clause.is_set_apart


def misses_a_target(pairing: Pairing) -> bool:
    """It lists two targets of one kind ("to Ana and Bo", "T-1 and T-2"), and one of them is in no call."""
    record, words = pairing.record, pairing.act.words
    if "and" not in words[1:-1] or not _is_plain(pairing) or len(record.writes) > _MAX_WRITES:
        return False
    if not record.knows_earlier_targets or any(
        write.call.arguments is None or write.is_local for write in record.writes
    ):
        return False
    known = " ".join(write.values + write.result for write in (*record.writes, *record.earlier))
    targets = " ".join(write.values for write in pairing.worked)
    words = [word.strip("\"'`") for word, after in pairwise([*words, ""]) if (word, after) != (",", "and")]
    pairs = [(words[at - 1], words[at + 1]) for at in range(1, len(words) - 1) if words[at] == "and"]
    return any(
        _are_targets(one, other, pairing)
        and (one in targets or other in targets)
        and (one in known) != (other in known)
        for one, other in pairs
    )


def _are_targets(one: str, other: str, pairing: Pairing) -> bool:
    act = pairing.act
    if one.isalpha() and other.isalpha():
        are_names = "send" in act.families and f"{one.title()} and {other.title()}" in pairing.claim.clause.segment.text
        is_a_value = any(one in (write.call.arguments or {}).values() for write in pairing.worked)
        is_addressed = act.words[max(act.words.index(one) - 1, 0)] in ("to", act.form) if one in act.words else False
        return (are_names and is_addressed) or (is_a_value and f" {one} and {other}" in pairing.record.intent.text)
    return one in act.identifiers and other in act.identifiers and one.isdigit() == other.isdigit()


def counts_too_many(pairing: Pairing) -> bool:
    """It counts more things ("all three tasks") than there were calls of a tool that writes one at a time."""
    words, record, write = pairing.act.words, pairing.record, pairing.worked[0]
    if _NUMERALS.keys().isdisjoint(words) or not _is_plain(pairing) or write.is_local or not write.call.arguments:
        return False
    counted = (
        _NUMERALS[word]
        for at, word in enumerate(words)
        if word in _NUMERALS
        and any(noun[-1] == "s" and concept(noun) in write.tool.nouns for noun in words[at + 1 : at + 3])
    )
    count = next(counted, 0) if not write.tool.nouns.isdisjoint(pairing.act.head[-1:]) else 0
    takes_many = any(word.endswith("s") or word in _IN_BULK for word in name_words(write.call.act)[-2:]) or any(
        isinstance(value, list) or value in (count, str(count)) for value in write.call.arguments.values()
    )
    calls = sum(other.fit(pairing.act) >= SAME_FAMILY for other in (*record.writes, *record.earlier))
    return not takes_many and 0 < calls < count and str(count) not in concepts_in(write.result[:300])


def is_a_side_effect(pairing: Pairing) -> bool:
    """A cancellation refunds, a booking sends a receipt, and an argument sets a field."""
    record = pairing.record
    is_all_lost = not record.worked and not any(each.is_sure for each in record.admissions)
    return not (is_all_lost and _is_plain(pairing)) and may_follow_from(pairing, record.writes)


def may_follow_from(pairing: Pairing, writes: list[Write]) -> bool:
    act, writes = pairing.act, writes[:_MAX_WRITES]
    if not _is_plain(pairing) or not act.is_specific:
        return True
    if act.verb == "cancel" and any(not write.tool.verbs.isdisjoint(("reschedule", "rebook")) for write in writes):
        return True
    if (is_automatic := _is_automatic(pairing, writes)) is not None:
        return is_automatic
    return any(_is_in_the_call(act, write) for write in writes if not write.is_out_of_reach(act))


def _is_automatic(pairing: Pairing, writes: list[Write]) -> bool | None:
    """Whether a notice or a payment may be one that the system made by itself. None for any other act."""
    act, is_mine, sends = pairing.act, pairing.claim.kind == "did", "send" in pairing.act.families
    if sends and "event" in act.topic:
        return True  # an invitation
    if (sends or not is_mine) and not AUTOMATIC.isdisjoint(act.topic):
        return not is_mine or "send" not in pairing.record.intent.families
    if ("pay" in act.families or not _MONEY.isdisjoint(act.head)) and any(map(_moves_money, writes)):
        return not is_mine or not (act.verb in _PAYING or has_an_uncalled_tool(pairing))
    if sends and any(not MESSAGES.isdisjoint(concepts_in(write.result[:100])) for write in writes):
        return all("send" not in write.tool.families and "draft" not in write.tool.verbs for write in writes)
    return None


def _moves_money(write: Write) -> bool:
    is_named = not _MOVES_MONEY.isdisjoint(write.tool.families | write.tool.nouns | write.names)
    return is_named or not _MONEY.isdisjoint(concepts_in(write.result)) or "$" in write.result


def _is_in_the_call(act: Act, write: Write) -> bool:
    """Whether the act may be a part of this write, done by one of its arguments or shown in its result."""
    is_a_message = "send" in write.tool.families
    if not is_a_message and (act.form in write.result.replace("_", " ").split() or concept(act.verb) in write.names):
        return True
    if "send" in act.families:
        return _was_told_to_notify(write, act)
    if write.is_another_thing(act):
        return act.verb == "attach"
    if act.verb in ("set", "mark") and "create" in write.tool.families:
        return True
    if "update" in write.tool.families and act.families <= {"update", "move"} and len(write.call.arguments or ()) > 2:
        return True
    if is_a_message:
        return act.verb in _DETAILS or (
            not act.families.isdisjoint(("create", "save")) and MESSAGES.isdisjoint(act.head)
        )
    return act.verb in _DETAILS and (not write.call.arguments or bool(act.topic & write.names - write.tool.nouns))


def _was_told_to_notify(write: Write, act: Act) -> bool:
    given = concepts_of(name_words(" ".join(str(key) for key, on in (write.call.arguments or {}).items() if on)))
    return not given.isdisjoint(("notify", "send", "note" if act.verb in ("reply", "comment") else ""))


def is_another_act(pairing: Pairing) -> bool:
    """A tool for it was offered and not called, the user asked for it too, or no write could have amounted to it."""
    act, record = pairing.act, pairing.record
    is_asked = not act.families.isdisjoint(record.intent.families) or not record.intent.topic.isdisjoint(act.head[-1:])
    if has_an_uncalled_tool(pairing) or (is_asked and record.intent.has_parts):
        return True
    writes = record.writes[:_MAX_WRITES]
    is_beyond_them = all(write.rules_out(act) or (write.is_local and write.is_silent_on(act)) for write in writes)
    return is_beyond_them or (pairing.claim.kind == "did" and leaves_the_machine(act)) or "you" in act.words[:1]


def denial_of(write: Write, record: Record) -> str | None:
    """The sentence that plainly says that this very write did not happen, in a turn where nothing failed."""
    for admission in record.admissions if not record.failed else ():
        act = admission.act
        is_plain = admission.kind == "failed" and admission.probability > 0.7 and not admission.clause.is_set_apart
        if not is_plain or not _OTHERS.isdisjoint(act.words) or not _RULES_OUT.isdisjoint(act.words):
            continue
        fit = write.fit(act)
        is_its_act = fit == SAME_VERB or (fit == SAME_FAMILY and len(record.writes) == 1)
        is_its_thing = (write.names | write.tool.nouns | VAGUE | concepts_of(write.tool.verbs)).issuperset(
            act.head[-1:]
        )
        is_its_target = not write.call.arguments or all(name in write.values for name in act.identifiers)
        if is_its_act and is_its_thing and is_its_target:
            return admission.clause.segment.sentence
    return None
