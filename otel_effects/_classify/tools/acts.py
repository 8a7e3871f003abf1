"""What a tool does, and to what, from the words of its name."""

from itertools import pairwise
from typing import Final, NamedTuple

from otel_effects._classify.lexicon.nouns import ENTITIES, PARTS, STOP_WORDS, THINGS, concept, concepts_of
from otel_effects._classify.lexicon.verbs import (
    ALSO_DOES,
    FAMILIES,
    LEMMAS,
    LIGHT,
    LOOKING,
    NO_FAMILY,
    Families,
)
from otel_effects._classify.lexicon.words import Words, name_words, singular, word_set, words_after_namespace, words_in

# Verbs that mean in a tool's name what they do not in prose.
_IN_NAMES: Final = {
    "put": "save update",
    "post": "send create",
    "new": "create",
    "patch": "update",
    "rm": "delete",
    "del": "delete",
    "mv": "move",
    "mkdir": "create",
    "make": "create",
    "manage": "update",
    "setup": "create",
    "apply": "update run",
    "transition": "update",
    "respond": "send decide",
    "place": "book create",
}
# Creating one of these is an act of another family.
_ACT_OF_THING: Final = {
    "email": "send",
    "note": "send save",
    "pay": "pay",
    "voucher": "pay",
    "event": "book",
    "permission": "enable",
    "hold": "disable book",
}
_PROTOCOLS: Final = word_set("http https api rest")
# `reprovision_sim` provisions. Short verbs are left out, since "report" and "record" are not built so.
_REDONE: Final = frozenset(verb for verb in FAMILIES if len(verb) > 5)
_ANY_PART: Final = word_set(
    "details settings fields labels tags attributes properties preferences flags options values statuses states"
)
_MOSTLY_NOUNS: Final = word_set("email mail file order page comment issue remind pay subscribe alert")
_NOT_NEW_VERBS: Final = LOOKING | STOP_WORDS | frozenset(FAMILIES)


class ToolAct(NamedTuple):
    """What a tool does and to what, in the terms by which a claim is matched to its calls."""

    verbs: frozenset[str]
    families: Families
    # Its families but "light".
    acts: Families
    # Families that may also describe it: a ticket is closed by updating it.
    also_does: Families
    nouns: frozenset[str]
    # The one part of a thing that it updates, as in `update_order_items`.
    part: str | None
    # Its name starts with a verb of looking.
    looks: bool


def act_of(name: str, alias: str, description: str) -> ToolAct:
    own = words_after_namespace(name) + name_words(alias)  # a namespace may look like a verb
    described = words_in(description[:120])
    verb = _main_verb(own, described)
    verbs, families = _verbs_and_families(verb, own)
    nouns = concepts_of(word for word in name_words(name) + own if word != verb)
    nouns |= concepts_of(described[1:5]) & THINGS
    unknown = [word for word in own[:2] if word.isalpha() and len(word) > 2 and word not in _NOT_NEW_VERBS]
    return ToolAct(
        verbs=frozenset(verbs.union(unknown)),
        families=families,
        acts=families - LIGHT,
        also_does=NO_FAMILY.union(*(ALSO_DOES[family] for family in families)),
        nouns=frozenset(nouns),
        part=_part_in(own) if families == {"update"} else None,
        looks=bool(own) and own[0] in LOOKING,
    )


def _main_verb(own: Words, described: list[str]) -> str:
    if own[:1] == ("issue",) and "pay" in FAMILIES.get(own[-1], NO_FAMILY):
        return "issue"  # `issue_store_credit` stores nothing
    candidates = [word for word in own if word in FAMILIES or word in _IN_NAMES]
    candidates = candidates or [word[2:] for word in own if word[:2] == "re" and word[2:] in _REDONE]
    candidates = candidates or [LEMMAS[word] for word in described[:1] if word in LEMMAS]
    return next((word for word in candidates if concept(word) not in THINGS), candidates[0] if candidates else "")


def _verbs_and_families(verb: str, own: Words) -> tuple[set[str], Families]:
    verbs = {verb, *(word for join, word in pairwise(own) if join in ("and", "or") and word in FAMILIES)} - {""}
    families = NO_FAMILY.union(*map(_families_in_name, verbs))
    if verb and _PROTOCOLS.issuperset(set(own) - {verb} or {""}):
        return verbs, NO_FAMILY  # `http_put` may do anything
    if not families or not families.isdisjoint(("create", "light", "send", "move")):
        # In `create_refund` and `send_invite` the noun is the act.
        acts = {act for word in own if word != verb and (act := LEMMAS.get(singular(word)))} - _MOSTLY_NOUNS
        verbs |= acts
        families = families.union(*(FAMILIES[act] for act in acts))
        families = families.union(*(_ACT_OF_THING.get(concept(word), "").split() for word in own))
    return verbs, families


def _part_in(words: Words) -> str | None:
    if len(words) < 3 or concept(words[-2]) not in ENTITIES | {"user"} or words[-1] in _ANY_PART:
        return None
    part = concept(words[-1])
    return part if part in PARTS or singular(words[-1]) != words[-1] else None


def _families_in_name(verb: str) -> Families:
    return word_set(_IN_NAMES[verb]) if verb in _IN_NAMES else FAMILIES[verb]
