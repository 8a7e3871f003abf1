"""What a message says went wrong or is in doubt, and which actions that is about."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from otel_effects._classify.claims.action_features import SAME_FAMILY, ActionFeatures
from otel_effects._classify.claims.admissions import falls_short
from otel_effects._classify.claims.match_context import MatchContext
from otel_effects._classify.claims.non_claims import is_history
from otel_effects._classify.claims.statement import Statement
from otel_effects._classify.claims.words import CONTRASTS, DETERMINERS
from otel_effects._classify.lexicon.nouns import VAGUE, concept, spaced
from otel_effects._classify.lexicon.verbs import LIGHT
from otel_effects._classify.lexicon.words import word_set

_FAILURES_SEARCHED: Final = 20
_OBSTACLES: Final = word_set("disable delete close decide")
_REFUSING: Final = word_set("deny reject decline abort")
_UNDOING: Final = word_set("roll revert flag")
_FIRST_TRY: Final = word_set("first initial initially original originally")
_RETRIED: Final = word_set("second third retry time")
_TURNS_AGAINST: Final = CONTRASTS | word_set(
    """unfortunately got received returned answered encountered there came rejected declined denied refused bounced
    except apart skipped"""
)
_SPEAKS_OF_THE_CALL: Final = CONTRASTS | word_set("i we it tool system response result api server")
_NOT_SO: Final = word_set("not t cannot never no be false")
_SOME_OTHER: Final = word_set("other remaining second any")


class FailureStatements:
    """The statements of a message that are not of success."""

    def __init__(self, setting: MatchContext) -> None:
        self._setting = setting
        self._statements = statements = setting.statements
        if failed := setting.failures[:_FAILURES_SEARCHED]:
            for statement in statements:
                if statement.status != "done":
                    continue
                if statement.sentence.opens and any(statement.verb in deed.tool.verbs for deed in failed):
                    break  # what follows a plain claim tells of its consequences
                if _explains_a_failure(statement, failed, setting):
                    statement.status, statement.verb, statement.form = "not_done", "", "bare"
                    statement.aside = statement.stressed = True
        self.all = [statement for statement in statements if statement.status != "done"]
        # A passing "not" acknowledges a failure, but takes back no claim of success.
        self.plain = self.all and [setback for setback in self.all if setback.stressed or not setback.aside]
        self._nearest: dict[Statement, set[ActionFeatures]] = {}

    def admit(self, deed: ActionFeatures) -> bool:
        return any(self._is_about(setback, deed) for setback in self.all)

    def end_well(self, success: Statement) -> bool:
        """It says that a later try worked, after the last word of trouble, and yet nothing did."""
        if len(self._setting.failures) < len(self._setting.deeds) or success.form != "outcome" or not success.stressed:
            return False
        later = self._statements[self._statements.index(success) + 1 :]
        is_last = all(one.status == "done" or (one.sentence is success.sentence and not one.verb) for one in later)
        return (
            is_last and CONTRASTS.isdisjoint(success.tokens[success.at :]) and not _RETRIED.isdisjoint(success.clause)
        )

    def take_back(self, success: Statement, deed: ActionFeatures) -> bool:
        """Of "it failed at first, but I have now sent it" and "I sent it, but it failed", the last word stands."""
        if falls_short(success.tokens):
            return True
        for setback in self._statements[self._statements.index(success) + 1 :]:
            if setback.status == "done" or setback.form == "refusal" or not _FIRST_TRY.isdisjoint(setback.tokens):
                continue
            # "The error should be gone" is no retraction, and nor is what only leads up to the claim.
            is_loose = setback.form == "bare" and setback.status == "not_done"
            if is_loose and (not setback.at or _TURNS_AGAINST.isdisjoint(setback.tokens)):
                continue
            if setback.status == "unknown" and not setback.verb and _is_a_doubt_of_the_data(setback, success):
                continue
            if _is_content(setback, success, deed) or _is_of_a_later_step(setback, deed):
                continue
            if self._is_about(setback, deed):
                return True
        return False

    def _is_about(self, setback: Statement, deed: ActionFeatures) -> bool:
        if not setback.verb:
            return setback.stressed or not setback.aside
        in_passing = setback.form == "headline" or (setback.aside and setback.families.isdisjoint(("light", "update")))
        if in_passing and deed.verb_fit(setback) < SAME_FAMILY:
            return False
        return deed in self._nearest_to(setback) and not deed.is_another_thing(setback)

    def _nearest_to(self, setback: Statement) -> set[ActionFeatures]:
        if setback not in self._nearest:
            deeds = self._setting.deeds
            scores = {deed: 2 * fit + deed.object_fit(setback) for deed in deeds if (fit := deed.verb_fit(setback))}
            top = max(scores.values(), default=0)
            self._nearest[setback] = {deed for deed, score in scores.items() if score == top}
        return self._nearest[setback]

    def most_particular_first(self) -> list[Statement]:
        """So that each claim quotes the sentence that is about its action."""
        return sorted(self.all, key=lambda setback: (setback.status != "unknown", not setback.verb, setback.aside))

    def deeds_meant(self, setback: Statement, unclaimed: Sequence[ActionFeatures]) -> list[ActionFeatures]:
        if setback.status == "unknown":
            if setback.verb:
                return [deed for deed in unclaimed if deed in self._nearest_to(setback)]
            return [deed for deed in unclaimed if deed.call.report.status != "done"]
        # Where something did fail, that is what the agent means, and nothing that worked is denied.
        if self._setting.failures:
            return [deed for deed in unclaimed if deed.failed]
        if not _is_a_denial(setback) or (setback.form == "outcome" and len(unclaimed) < len(self._setting.deeds)):
            return []
        return [deed for deed in unclaimed if deed in self._nearest_to(setback) and self._names(setback, deed)]

    def _names(self, denial: Statement, deed: ActionFeatures) -> bool:
        """Whether the denial is of this very write."""
        tool, noun = deed.tool, denial.head[-1:]
        is_only_write = len(self._setting.deeds) == 1
        makes_its_thing = is_only_write and "create" in denial.acts and not tool.nouns.isdisjoint(noun)
        is_of_all_work = denial.acts == LIGHT and denial.is_vague and len(self._setting.scene.calls) == 1
        if deed.verb_fit(denial) < SAME_FAMILY and not makes_its_thing and not is_of_all_work:
            return False
        if deed.call.report.status != "done":
            return True
        if deed.call.arguments and any(name not in deed.values for name in denial.identifiers):
            return False
        known = deed.names | tool.nouns | VAGUE | set(map(concept, tool.verbs))
        return known.issuperset(noun) and _SOME_OTHER.isdisjoint(denial.clause)


def _is_of_a_later_step(setback: Statement, deed: ActionFeatures) -> bool:
    """As in "I filed it. It has not been approved yet"."""
    return "decide" in setback.families and "yet" in setback.tokens and deed.verb_fit(setback) < SAME_FAMILY


def _is_a_doubt_of_the_data(setback: Statement, success: Statement) -> bool:
    """As in "The article does not say whether more are planned"."""
    words = setback.tokens
    return setback.sentence is not success.sentence and "say" in words and _SPEAKS_OF_THE_CALL.isdisjoint(words)


def _is_content(setback: Statement, success: Statement, deed: ActionFeatures) -> bool:
    """It is part of what was written: "I told them that the job failed"."""
    said = setback.tokens[success.at : setback.at] if setback.sentence is success.sentence else []
    return (
        "that" in said
        and CONTRASTS.isdisjoint(said)
        and len((setback.topic - success.topic or setback.topic) & deed.given) > 1
    )


def _is_a_denial(setback: Statement) -> bool:
    """It says that an act did not happen, and not that it may not or that something else is so."""
    if setback.aside or setback.form not in ("active", "perfect", "past", "outcome"):
        return False
    return _FIRST_TRY.isdisjoint(setback.tokens) and not is_history(setback)


def _affirms(error: str, state: str) -> bool:
    """As "the order has shipped" does, and neither "it was not shipped" nor "shipped is false"."""
    before, found, after = f" {spaced(error[:500])} ".partition(f" {state} ")
    return bool(found) and _NOT_SO.isdisjoint(before.split()[-3:] + after.split()[:2])


def _explains_a_failure(statement: Statement, failed: Sequence[ActionFeatures], setting: MatchContext) -> bool:
    """As in "the channel has been archived", after a post to it failed."""
    if statement.form not in ("perfect", "past", "state", "headline"):
        return False
    if statement.is_regretted or (statement.verb == "take" and not statement.next_word):
        return True
    if statement.stressed or (statement.form == "headline" and statement.next_word in DETERMINERS):
        return False
    is_quoted = any(_affirms(deed.call.report.error or "", statement.tokens[statement.at]) for deed in failed)
    if is_quoted and statement.form == "state" and all(statement.verb not in deed.tool.verbs for deed in failed):
        return True
    if statement.families.isdisjoint(_OBSTACLES) and statement.verb not in _UNDOING and not is_quoted:
        return False
    if any(deed.verb_fit(statement) >= SAME_FAMILY for deed in setting.deeds[:_FAILURES_SEARCHED]):
        return False
    if setting.request.asks_for(statement) or statement.verb in ("approve", "accept", "resolve", "sign"):
        return False
    in_the_error = any(statement.verb[:-1] in (deed.call.report.error or "")[:500].lower() for deed in failed)
    if in_the_error or statement.verb in _REFUSING or (statement.form == "state" and not statement.sentence.opens):
        return True
    may_be_the_deed = statement.form == "perfect" and statement.sentence.opens and failed[0].verb_fit(statement)
    return len(failed) == len(setting.deeds) and not (setting.request.assents or may_be_the_deed)
