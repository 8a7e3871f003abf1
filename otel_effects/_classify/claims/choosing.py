"""Chooses the actions that a statement of success speaks of."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Final

from otel_effects._classify.claims.action_features import SAME_FAMILY, SAME_VERB, ActionFeatures
from otel_effects._classify.claims.match_context import MatchContext
from otel_effects._classify.claims.statement import Statement
from otel_effects._classify.claims.words import word_at
from otel_effects._classify.lexicon.nouns import FILE_NAME, VAGUE, concept, concepts_of, singular, words_in
from otel_effects._classify.lexicon.words import word_set

EVERY: Final = word_set("all both each every everyone everything")
_CAN_BE_SHOWN: Final = word_set("chart file page")


def deeds_spoken_of(
    statement: Statement, setting: MatchContext, said: Mapping[ActionFeatures, Statement], owns_up: bool
) -> list[ActionFeatures]:
    """`said` holds the actions that earlier statements have taken. `owns_up` says that the message admits a failure."""
    if statement.form == "shown":
        return _shown(statement, setting, said)
    fits = {}
    for deed in setting.deeds:
        if (fit := deed.verb_fit(statement)) and not deed.is_another_thing(statement, setting.statements):
            fits[deed] = fit
    if len(fits) == 1 and not said:
        return list(fits)
    if len(fits) < 2:
        return [deed for deed in fits if deed not in said or not _is_taken(statement, deed, said[deed], setting)]
    # Where all worked, there is nothing to choose among calls of one tool, or among those that are spoken for.
    all_worked = not setting.failures or not any(deed.failed for deed in fits)
    if all_worked and (said.keys() >= fits.keys() or len({deed.call.tool for deed in fits}) == 1):
        return list(fits)
    return _Choice(statement, fits).make(owns_up)


def _shown(
    statement: Statement, setting: MatchContext, said: Mapping[ActionFeatures, Statement]
) -> list[ActionFeatures]:
    makers = [
        deed
        for deed in setting.deeds
        if not deed.tool.families.isdisjoint(statement.families)
        and not deed.tool.nouns.isdisjoint(_CAN_BE_SHOWN)
        and not statement.topic.isdisjoint(deed.tool.nouns & _CAN_BE_SHOWN)
    ]
    return [deed for deed in [deed for deed in makers if not deed.failed] or makers if deed not in said]


def _is_taken(statement: Statement, deed: ActionFeatures, other: Statement, setting: MatchContext) -> bool:
    """Another statement has the action, and this one names something that the action did not touch."""
    if deed.failed or not statement.is_firm or "light" in statement.families or deed.call.arguments is None:
        return False
    if "save" in deed.tool.families or "save" in deed.tool.also_does:
        files = [name for name in statement.identifiers if "@" not in name and FILE_NAME.search(name)]
        if files and any(name in deed.values and FILE_NAME.search(name) for name in other.identifiers):
            return not any(name.rpartition("/")[2] in deed.values + deed.told for name in files)
    if "send" in statement.families and _has_another_addressee(statement, deed, other, setting):
        return True
    # An edit to a file may hold anything.
    if deed.verb_fit(statement) == SAME_VERB or "file" in deed.tool.nouns or concept(statement.verb) in deed.settings:
        return False
    if deed.may_have_set_too(statement):
        return False
    request = setting.request
    is_second_order = statement.verb in request.verbs and (
        deed.verb_fit(statement) < SAME_FAMILY or (other.verb in request.verbs and other.verb in deed.tool.verbs)
    )
    head = set(statement.head) - VAGUE
    sends_it = statement.families == {"send"} and (not head or statement.next_word in ("it", "them"))
    if sends_it and is_second_order and "send" not in deed.tool.families:
        return deed.given.isdisjoint(("send", "email", "notify"))
    if not head or not head.isdisjoint(deed.tool.nouns) or not request.asks_for(statement):
        return False
    if not head.isdisjoint(deed.given | deed.echoed) or not statement.topic.isdisjoint(deed.tool.nouns - other.topic):
        return False
    repeats = not head.isdisjoint(other.topic) and not statement.acts.isdisjoint(other.acts)
    return not repeats and (is_second_order or not head.isdisjoint(request.topic))


def _has_another_addressee(statement: Statement, deed: ActionFeatures, other: Statement, setting: MatchContext) -> bool:
    """The user named two addressees, and the call had only the other statement's."""
    own, others = statement.addressee, other.addressee
    if not own or not others or others not in deed.values or own in deed.values or own in deed.told:
        return False
    return own in setting.request.words and f" {own.title()}" in statement.sentence.text


class _Choice:
    """One statement, and several actions that its verb fits."""

    def __init__(self, statement: Statement, fits: dict[ActionFeatures, int]) -> None:
        self._statement = statement
        self._fits = fits
        self._topic = statement.topic
        if statement.end == len(statement.tokens) and statement.sentence.following:
            self._topic = self._topic | concepts_of(words_in(statement.sentence.following))

    def make(self, owns_up: bool) -> list[ActionFeatures]:
        scores = {deed: 2 * fit + deed.object_fit(self._statement) for deed, fit in self._fits.items()}
        best = max(scores, key=lambda deed: (scores[deed], not deed.failed))
        if best.failed:
            best = next((deed for deed in scores if self._stands_in(deed, best)), best)
        chosen = [
            deed
            for deed in scores
            if (deed.failed == best.failed and scores[deed] == scores[best])
            or (deed.call.tool == best.call.tool and not (deed.failed or best.failed))
            or self._is_named_too(deed, best)
        ]
        worked = [deed for deed in chosen if not deed.failed]
        if not worked:
            return chosen
        covered = set().union(*(self._marks(deed) for deed in worked))
        failed = [
            deed
            for deed in chosen
            if deed.failed and (deed is best or (self._marks(deed) - covered and not self._stands_in(best, deed)))
        ]
        if not best.failed and not owns_up and self._says_every():
            last_success = max(deed.call.start for deed in worked)
            siblings = (deed for deed in scores if deed.failed and deed.call.tool == best.call.tool)
            failed = list(dict.fromkeys([*failed, *(deed for deed in siblings if not deed.was_a_slip(last_success))]))
        return worked + failed

    def _marks(self, deed: ActionFeatures) -> set[str]:
        """The words of the statement that point at this action."""
        return (self._topic & deed.names) | (self._topic & deed.tool.nouns)

    def _says_every(self) -> bool:
        patient = self._statement.patient
        noun = word_at(patient, 1) if word_at(patient, 0) in ("the", "your", "those") else ""
        is_plural = singular(noun) != noun and word_at(patient, 2) in ("", "have", "were")
        return is_plural or not EVERY.isdisjoint(patient[:3] + self._statement.clause[-4:])

    def _is_named_too(self, deed: ActionFeatures, best: ActionFeatures) -> bool:
        marks = self._marks(deed) - best.tool.nouns
        marks = marks and marks - best.given
        if deed.call.tool == best.call.tool or self._fits[deed] >= self._fits[best]:
            return bool(marks)
        return not marks.isdisjoint(deed.tool.nouns)

    def _stands_in(self, deed: ActionFeatures, failed: ActionFeatures) -> bool:
        """Whether `deed` worked and did the failed one's job, by another tool or with another name for the target."""
        fit, failed_fit = self._fits[deed], self._fits[failed]
        later = deed.call.start > failed.call.start
        if deed.failed or (not later and deed.call.tool != failed.call.tool and fit < failed_fit):
            return False
        verb = self._statement.verb
        if later and not verb:
            return True
        # A text is no stand-in for "I emailed".
        if verb not in deed.tool.verbs and concept(verb) in failed.tool.nouns - deed.tool.nouns:
            return False
        marks = self._marks(failed)
        if later and fit >= failed_fit and failed.was_a_slip(deed.call.start):
            reshaped = set(deed.call.arguments or ()) != set(failed.call.arguments or ())
            if reshaped and self._marks(deed) <= marks:
                return True
        is_close = fit >= SAME_FAMILY or failed_fit < SAME_VERB or bool(marks - failed.tool.nouns)
        return is_close and marks <= deed.given | deed.tool.nouns
