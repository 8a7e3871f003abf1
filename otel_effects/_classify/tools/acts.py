"""What a tool does, and to what, from the words of its name."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import pairwise
from typing import Final, NamedTuple

from otel_effects._classify.lexicon.nouns import (
    ENTITIES,
    PARTS,
    STOP_WORDS,
    THINGS,
    concept,
    concepts_of,
    singular,
    words_for,
    words_in,
)
from otel_effects._classify.lexicon.verb_forms import (
    ALSO_DOES,
    FAMILIES,
    LEMMAS,
    LIGHT,
    LOOKING,
    NO_FAMILY,
    PAST,
    Families,
    past_forms,
    word_set,
)

_CAMEL_HUMP: Final = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_NAMESPACE_END: Final = re.compile(r"[./:]|__")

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
    verbs: frozenset[str]
    families: Families
    # Its families but "light".
    acts: Families
    also_does: Families
    nouns: frozenset[str]
    # If it names a kind of thing, the words for every other kind.
    other_things: frozenset[str]
    # The one part of a thing that it updates, as in `update_order_items`.
    part: str | None
    # Past forms of the words in its name that the lexicon lacks, to their verbs.
    own_verbs: dict[str, str]
    # Its name starts with a verb of looking.
    looks: bool


@lru_cache(maxsize=1024)
def tool_named(name: str, alias: str | None = None, description: str | None = None) -> ToolAct:
    # A namespace comes before the verb, and may look like one.
    own = words_of_name(_NAMESPACE_END.split(name[:300])[-1]) + words_of_name(alias or "")
    described = words_in((description or "")[:120])
    candidates = [word for word in own if word in FAMILIES or word in _IN_NAMES]
    candidates = candidates or [word[2:] for word in own if word[:2] == "re" and word[2:] in _REDONE]
    candidates = candidates or [LEMMAS[word] for word in described[:1] if word in LEMMAS]
    verb = next((word for word in candidates if concept(word) not in THINGS), candidates[0] if candidates else "")
    if own[:1] == ["issue"] and "pay" in FAMILIES.get(own[-1], NO_FAMILY):
        verb = "issue"  # `issue_store_credit` stores nothing
    verbs = {verb, *(word for join, word in pairwise(own) if join in ("and", "or") and word in FAMILIES)} - {""}
    families = NO_FAMILY.union(*map(_families_in_name, verbs))
    if verb and _PROTOCOLS.issuperset(set(own) - {verb} or {""}):
        families = NO_FAMILY  # `http_put` may do anything
    elif not families or not families.isdisjoint(("create", "light", "send", "move")):
        # In `create_refund` and `send_invite` the noun is the act.
        acts = {
            act for word in own if word != verb and (act := LEMMAS.get(singular(word))) and act not in _MOSTLY_NOUNS
        }
        verbs |= acts
        families = families.union(*(FAMILIES[act] for act in acts))
        families = families.union(*(_ACT_OF_THING.get(concept(word), "").split() for word in own))
    nouns = concepts_of(word for word in words_of_name(name) + own if word != verb) | (
        concepts_of(described[1:5]) & THINGS
    )
    unknown = [word for word in own[:2] if word.isalpha() and len(word) > 2 and word not in _NOT_NEW_VERBS]
    own_verbs = {form: word for word in unknown for form in past_forms(word) if form not in PAST}
    return ToolAct(
        verbs=frozenset(verbs.union(unknown)),
        families=families,
        acts=families - LIGHT,
        also_does=NO_FAMILY.union(*(ALSO_DOES[family] for family in families)),
        nouns=frozenset(nouns),
        other_things=words_for(ENTITIES - nouns) if not nouns.isdisjoint(ENTITIES) else frozenset(),
        part=_part_in(own) if families == {"update"} else None,
        own_verbs=own_verbs,
        looks=bool(own) and own[0] in LOOKING,
    )


def _part_in(words: list[str]) -> str | None:
    if len(words) < 3 or concept(words[-2]) not in ENTITIES | {"user"} or words[-1] in _ANY_PART:
        return None
    part = concept(words[-1])
    return part if part in PARTS or singular(words[-1]) != words[-1] else None


def words_of_name(name: str) -> list[str]:
    return words_in(_CAMEL_HUMP.sub(" ", name[:300]))


def _families_in_name(verb: str) -> Families:
    if verb in _IN_NAMES:
        return frozenset(_IN_NAMES[verb].split())
    return FAMILIES[verb]
