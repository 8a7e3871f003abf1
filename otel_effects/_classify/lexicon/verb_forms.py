"""The forms that the verbs take in a sentence: past, gerund, noun and phrasal."""

from typing import Final

from otel_effects._classify.lexicon.verbs import FAMILIES, LOOKING, Families
from otel_effects._classify.lexicon.words import word_set


def _forms_by_verb(table: str) -> dict[str, list[str]]:
    entries = (entry.split(":") for entry in table.split(","))
    return {verb.strip(): forms.split() for verb, forms in entries}


_IRREGULAR: Final = _forms_by_verb(
    """build: built, buy: bought, do: done, freeze: frozen froze, get: got gotten, give: given gave, hide: hidden hid,
    leave: left, let: let, make: made, overwrite: overwritten overwrote, pay: paid, put: put, rebuild: rebuilt,
    repay: repaid, rerun: rerun reran, resend: resent, reset: reset, rewrite: rewritten rewrote, run: run ran,
    sell: sold, send: sent, set: set, shut: shut, split: split, take: taken took, tell: told, undo: undone undid,
    unfreeze: unfrozen unfroze, unhide: unhidden unhid, unset: unset, withdraw: withdrawn withdrew,
    write: written wrote"""
)

_NOUNS_OF_VERBS: Final = _forms_by_verb(
    """activate: activation, add: addition, adjust: adjustment, approve: approval, assign: assignment assignee,
    book: booking, cancel: cancellation cancelation, close: closure, correct: correction, create: creation,
    deactivate: deactivation, delete: deletion, deploy: deployment, enroll: enrollment enrolment, escalate: escalation,
    extend: extension, install: installation, invite: invitation, migrate: migration, modify: modification,
    notify: notification, pay: payment payout, reassign: reassignment, refer: referral, register: registration,
    reimburse: reimbursement, remind: reminder, remove: removal, renew: renewal, replace: replacement,
    reserve: reservation, reverse: reversal, rotate: rotation, submit: submission, subscribe: subscription,
    suspend: suspension, terminate: termination, withdraw: withdrawal"""
)

# What a particle makes of a verb: "set up" creates, and "looked up" is not here.
PHRASAL: Final[dict[tuple[str, str], Families]] = {
    (verb, particle): word_set(families)
    for verb, particle, families in (
        ("set", "up", "create book"),
        ("sign", "up", "create book"),
        ("spin", "up", "create run"),
        ("back", "up", "save create"),
        ("top", "up", "pay update"),
        ("clean", "up", "delete update"),
        ("turn", "on", "enable"),
        ("turn", "off", "disable"),
        ("switch", "on", "enable"),
        ("switch", "off", "disable"),
        ("call", "off", "delete"),
        ("take", "down", "delete disable"),
        ("take", "off", "delete update"),
        ("take", "care", "light"),
        ("kick", "off", "run light"),
        ("reach", "out", "send"),
        ("let", "know", "send"),
        ("pass", "along", "send assign"),
        ("pass", "on", "send assign"),
        ("pass", "to", "send assign"),
        ("block", "off", "book create"),
        ("block", "out", "book create"),
        ("lock", "in", "book"),
        ("get", "rid", "delete"),
        ("put", "in", "create book light"),
        ("write", "off", "update pay"),
        ("opt", "in", "enable"),
        ("opt", "out", "disable delete"),
    )
}


def past_forms(verb: str) -> list[str]:
    if verb in _IRREGULAR:
        return _IRREGULAR[verb]
    return [stem + "ed" for stem in _stems(verb, "i")]


def _stems(verb: str, for_y: str) -> list[str]:
    """Both spellings where a consonant may double: a form that no one writes does no harm."""
    if verb.endswith("e"):
        return [verb[:-1], verb[:-2] + "s"] if verb.endswith("ize") else [verb[:-1]]
    if verb.endswith("y") and verb[-2:-1] not in "aeiou":
        return [verb[:-1] + for_y]
    return [verb, verb + verb[-1:]]


PAST: Final = {form: verb for verb in FAMILIES for form in past_forms(verb)}
PHRASAL_PAST: Final = {form: verb for verb, _ in PHRASAL for form in past_forms(verb)} | {
    "spun": "spin",
    "checked": "check",
}
GERUNDS: Final = {stem + "ing": verb for verb in FAMILIES for stem in _stems(verb, "y")}
NOUNS: Final = {noun: verb for verb, nouns in _NOUNS_OF_VERBS.items() for noun in nouns}
LOOKING_PAST: Final = frozenset(form for verb in LOOKING for form in past_forms(verb)) | word_set(
    "found read saw seen got understood chose chosen shown went gone thought told said"
)

# Any form of a verb, and the noun for its act, to the verb.
LEMMAS: Final = {verb + "s": verb for verb in FAMILIES} | GERUNDS | PAST | NOUNS | {verb: verb for verb in FAMILIES}
