"""What a tool's name and description say about it. Everything that needs to know asks `tool_profile`.

A write taken for a read leads to a false accusation, and a read taken for a write backs a false claim. So a tool that
is in doubt is `opaque`, which does neither.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from otel_effects._classify.lexicon import verbs
from otel_effects._classify.lexicon.words import MAX_NAME_LENGTH, Words, name_words, words_after_namespace
from otel_effects._classify.tools.acts import ToolAct, act_of
from otel_effects._classify.tools.by_description import guess_by_description, promise_to_read
from otel_effects._classify.tools.by_name import guess_by_name
from otel_effects._classify.tools.guess import RAW_QUERY, REPEATABLE_THINGS, Guess, Runs
from otel_effects._model.vocabulary import Purpose

_MAX_DESCRIPTION_LENGTH = 300
_ADDING_WORDS, _SETTING_WORDS = verbs.ADDING_VERBS | verbs.ADDING_NOUNS, verbs.SETTING_VERBS | verbs.SETTING_NOUNS
# The families of verbs that act on a record that is there, and of those that may make one.
_CHANGING_FAMILIES = frozenset({"update", "move", "assign", "close", "decide", "enable", "disable", "delete"})
_MAKING_FAMILIES = frozenset({"create", "save", "book", "pay", "send"})

Effect = Literal["adds", "sets"]


class ToolProfile(NamedTuple):
    """What can be inferred about a tool. The user's settings and each call's own spans may outrank it."""

    purpose: Purpose
    # The reason for that purpose, as `check --explain` shows it.
    why: str
    # Its name or description plainly says that it reads or that it writes.
    is_sure: bool
    # Set if it runs whatever it is given, as a shell does, so that each call has a purpose of its own.
    runs: Runs | None
    # Whether a second call makes a second thing or replaces the first call's value. None if the name does not say.
    effect: Effect | None
    # The name has words of both kinds, as `approve_refund` and `add_tag` do.
    is_mixed: bool
    # It changes a record that must already exist, as `update_ticket` does and `save_note` does not.
    needs_record: bool
    # It may take back what an earlier call added.
    undoes: bool
    # Its arguments name what is to go, as those of `remove_tag` and `unassign` do.
    takes_away: bool
    # Its job may be to turn something down, so "declined" from it is a success.
    refuses: bool
    # What it adds can be added twice without harm, as a label can.
    adds_harmlessly: bool
    # The verbs and nouns with which a message may speak of it.
    act: ToolAct

    @property
    def is_open_ended(self) -> bool:
        return self.runs is not None

    @property
    def sure_effect(self) -> Effect | None:
        """`effect`, where it is firm enough to accuse on."""
        return None if self.is_mixed else self.effect

    @property
    def only_updates(self) -> bool:
        """Whether the tool changes just the fields that it is given, as `update_ticket` and `set_address` do."""
        return self.act.families == {"update"}


def tool_profile(name: str, description: str | None = None, alias: str | None = None) -> ToolProfile:
    """Infer a tool's profile. `alias` is another name for the same call, whose words a message may use too."""
    return _profile(name[:MAX_NAME_LENGTH], description[:_MAX_DESCRIPTION_LENGTH] if description else "", alias or "")


def telling_descriptions(tools: Iterable[tuple[str, str | None]]) -> dict[str, str] | None:
    """The start of the description of each tool whose name does not say what it does."""
    untold = ((name, text) for name, text in tools if text and not tool_profile(name).is_sure)
    return {name: text[:_MAX_DESCRIPTION_LENGTH] for name, text in untold} or None


@lru_cache(maxsize=2048)
def _profile(name: str, description: str, alias: str) -> ToolProfile:
    guess, words = _guess_purpose(name, description), name_words(name)
    own_words, undoes = words_after_namespace(name), not verbs.UNDOING_VERBS.isdisjoint(words)
    return ToolProfile(
        purpose=guess.purpose,
        why=guess.why,
        is_sure=guess.sure and guess.purpose != "opaque",
        runs=guess.runs,
        effect=_effect(own_words) or _effect(words),
        is_mixed=not (_ADDING_WORDS.isdisjoint(words) or _SETTING_WORDS.isdisjoint(words)),
        needs_record=_needs_record(words),
        undoes=undoes,
        takes_away=undoes or any(word[:2] == "un" and word[2:] in verbs.FAMILIES for word in own_words),
        refuses=any(word.startswith(tuple(verbs.REFUSING_VERBS)) for word in words),
        adds_harmlessly=_names_a_repeatable_thing(words),
        act=act_of(name, alias, description),
    )


def _guess_purpose(name: str, description: str) -> Guess:
    guess = guess_by_name(name)
    if guess is None or not guess.sure:
        guess = guess_by_description(description) or guess
    elif guess == RAW_QUERY:
        guess = promise_to_read(description) or guess
    return guess or Guess("opaque", "nothing in its name or description says what it does")


def _effect(words: Words) -> Effect | None:
    """Whether a name's words mean "adds" or "sets". The first verb decides (`add_label`), or else a noun."""
    for word, following in pairwise((*words, "")):
        if (word, following) in verbs.ADDING_PHRASES:
            return "adds"
        if word in verbs.SETTING_VERBS or (word, following) in verbs.SETTING_PHRASES:
            return "sets"
        if word in verbs.ADDING_VERBS:
            is_upsert = following == "or" and not verbs.SETTING_VERBS.isdisjoint(words)  # `create_or_update`
            return "sets" if is_upsert else "adds"
    if not verbs.SETTING_NOUNS.isdisjoint(words):
        return "sets"
    return None if verbs.ADDING_NOUNS.isdisjoint(words) else "adds"


def _needs_record(words: Words) -> bool:
    acts = [word for word in words if word in verbs.WRITE_VERBS or word in verbs.LIKELY_WRITE_VERBS] or words
    families = verbs.FAMILIES.get(acts[0], verbs.NO_FAMILY) if acts else verbs.NO_FAMILY
    may_make = "upsert" in words or not (verbs.ADDING_VERBS.isdisjoint(words) and _MAKING_FAMILIES.isdisjoint(families))
    return not may_make and not _CHANGING_FAMILIES.isdisjoint(families)


def _names_a_repeatable_thing(words: Words) -> bool:
    """Whether adding the named thing twice is harmless: true of `add_user_to_channel`, but not of `create_user`."""
    if "user" in words and "add" not in words:
        return False
    return not REPEATABLE_THINGS.isdisjoint(words) and {"message", "email", "comment", "payment"}.isdisjoint(words)
