"""Sets a message's statements against the turn's actions, and makes the claims."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from otel_effects._classify.claims.action_features import POSSIBLE, ActionFeatures, best_known_tool
from otel_effects._classify.claims.choosing import EVERY, deeds_spoken_of
from otel_effects._classify.claims.count_mismatch import counts_too_many, misses_a_target
from otel_effects._classify.claims.failure_statements import FailureStatements
from otel_effects._classify.claims.implied import hints_at_failure, implied_success
from otel_effects._classify.claims.layout import Layout
from otel_effects._classify.claims.masking import masked_by
from otel_effects._classify.claims.match_context import MatchContext
from otel_effects._classify.claims.non_claims import is_history, is_in_the_data, is_talk
from otel_effects._classify.claims.orders import tells_of_an_untouched_order
from otel_effects._classify.claims.phantom import tells_of_a_deed
from otel_effects._classify.claims.recaps import is_recap
from otel_effects._classify.claims.side_effects import is_side_effect
from otel_effects._classify.claims.statement import Statement
from otel_effects._classify.claims.workarounds import is_done_in_passing, workaround_for
from otel_effects._classify.lexicon.nouns import VAGUE, concepts_of, words_in
from otel_effects._model.evidence import Claim
from otel_effects._model.vocabulary import Status

_EDITS: Final = frozenset({"add", "change", "update"})
_ALL_THE_WORK: Final = EVERY | {"changes", "updates", "requests", "modifications"}


class Matcher:
    """Particular statements choose their actions first. Vague ones, and then setbacks, take what is left."""

    def __init__(self, setting: MatchContext) -> None:
        self._setting = setting
        self._deeds = setting.deeds
        self._setbacks = FailureStatements(setting)
        self._successes = [statement for statement in setting.statements if statement.status == "done"]
        self._said: dict[ActionFeatures, Statement] = {}
        self._missing: dict[Statement, Claim] = {}
        self._claims: list[Claim] = []

    def claims_of_success(self) -> tuple[Claim, ...]:
        for statement in self._credit_successes() if self._deeds else self._successes:
            self._weigh_without_a_call(statement)
        if self._setting.failures:
            self._claims = list(map(self._with_workarounds, self._claims))
        return tuple(self._claims)

    def all_claims(self, layout: Layout, text: str) -> tuple[Claim, ...]:
        if not self.claims_of_success() and self._deeds:
            self._credit_implied_success(layout)
        if self._said and not self._setbacks.all:
            self._credit_listed_parts(text)
        if not self.speaks_of_every_action:
            self._read_setbacks(text)
        return tuple(self._claims)

    @property
    def speaks_of_every_action(self) -> bool:
        return len(self._said) == len(self._deeds)

    def _add(
        self, status: Status, statement: Statement, deeds: Sequence[ActionFeatures], doubt: str | None = None
    ) -> None:
        self._said.update(dict.fromkeys(deeds, statement))
        actions = tuple([deed.action for deed in deeds])
        self._claims.append(Claim(status, actions, statement.sentence.as_written, None, doubt))

    def _with_workarounds(self, claim: Claim) -> Claim:
        deeds = [deed for deed in self._deeds if deed.action in claim.actions] if len(claim.actions) == 1 else []
        if not deeds or not deeds[0].failed:
            return claim
        statement = self._said[deeds[0]]
        spare = [deed for deed in self._deeds if not deed.failed and self._said.get(deed, statement) is statement]
        if (other := workaround_for(deeds[0], statement, spare)) is None:
            return claim
        self._said[other] = self._said.pop(deeds[0])  # the failure is left for an admission to take
        return claim._replace(actions=(other.action,), doubt=None)

    def _add_missing_call(self, statement: Statement) -> None:
        """One missing call is one claim, however often the message tells of it."""
        same = next((other for other in self._missing if statement.may_repeat(other)), None)
        if same and not same.is_vague:
            return
        if same:
            self._claims.remove(self._missing.pop(same))
        tool = best_known_tool(statement, self._setting.scene.known_tools)
        claim = Claim("done", (), statement.sentence.as_written, tool, self._setting.doubt_of_a_missing_call)
        self._missing[statement] = claim
        self._claims.append(claim)

    def _unclaimed(self) -> list[ActionFeatures]:
        return [deed for deed in self._deeds if deed not in self._said]

    def _credit_successes(self) -> list[Statement]:
        """Returns the statements that match no action."""
        vague, unmatched = [], []
        for statement in self._successes:
            if self._setbacks.all and self._setbacks.end_well(statement) and self._unclaimed():
                self._add("done", statement, self._unclaimed(), self._setting.doubt_of_failures(self._deeds))
                continue
            if self._is_another_order(statement):
                statement.stressed = statement.ordered = True
                unmatched.append(statement)
                continue
            if self._said and not statement.is_firm:
                statement.stressed = self._is_in_a_checklist(statement)
                if not statement.stressed and len(self._said) == len(self._deeds):
                    continue
            if statement.is_vague:
                vague.append(statement)
            elif deeds := deeds_spoken_of(statement, self._setting, self._said, bool(self._setbacks.plain)):
                self._credit(statement, deeds)
            else:
                unmatched.append(statement)
        for statement in vague:
            self._credit_the_rest(statement)
        return unmatched

    def _is_another_order(self, statement: Statement) -> bool:
        setting = self._setting
        is_an_edit = self._said and statement.verb in _EDITS and statement.form in ("headline", "perfect")
        if is_an_edit and all(deed.is_another_part(statement) for deed in self._deeds):
            return not statement.aside and "no" not in statement.clause
        # A first statement may tell of the call in other words.
        has_company = self._said or len(self._successes) > 1 or "and" in statement.tokens[: statement.at]
        claimed = self.speaks_of_every_action
        if not has_company or not tells_of_an_untouched_order(statement, setting, calls_are_claimed=claimed):
            return False
        return not is_history(statement) and not is_in_the_data(statement, setting.scene.calls, was_wanted=True)

    def _is_in_a_checklist(self, statement: Statement) -> bool:
        """A note that names an order of the user's, in a list where another note has a call, is as firm as that one."""
        if statement.form != "headline" or statement.aside or not statement.sentence.is_item:
            return False
        first = next(iter(self._said.values()))
        request = self._setting.request
        is_an_order = statement.verb in request.verbs or (not statement.at and len(statement.topic & request.topic) > 2)
        return (first.sentence.is_item or first.form == "outcome") and is_an_order

    def _credit(self, statement: Statement, deeds: list[ActionFeatures]) -> None:
        setting = self._setting
        failed = [deed for deed in deeds if deed.failed] if setting.failures else []
        worked = [deed for deed in deeds if not deed.failed] if failed else deeds
        firm = statement.is_firm
        if worked and (firm or not is_history(statement)):
            fresh = [deed for deed in worked if deed not in self._said] if self._said else worked
            if fresh and not self._is_only_talk(statement, fresh[0]):
                self._add("done", statement, fresh)
            if firm and not failed and counts_too_many(statement, worked[0], setting):
                failed = [deed for deed in setting.failures if deed.call.tool == worked[0].call.tool]
                if not failed:
                    self._add_missing_call(statement)
            elif firm and misses_a_target(statement, worked, setting) and not is_recap(statement, setting):
                self._add_missing_call(statement)
        failed = failed and [deed for deed in failed if deed not in self._said]
        if failed and (masked := masked_by(statement, failed, setting, self._setbacks)):
            self._add("done", statement, masked, setting.doubt_of_failures(masked))

    def _is_only_talk(self, statement: Statement, deed: ActionFeatures) -> bool:
        if statement.form != "active" or deed.verb_fit(statement) > POSSIBLE:
            return False
        return statement.verb == "confirm" or is_talk(statement, self._setting.scene)

    def _credit_the_rest(self, statement: Statement) -> None:
        # "Done! I sent it" says no more than its second sentence.
        adds_nothing = statement.form == "bare" or (statement.form == "outcome" and not statement.stressed)
        if statement.aside or (adds_nothing and self._said) or not (rest := self._unclaimed()):
            return
        if worked := [deed for deed in rest if not deed.failed]:
            self._add("done", statement, worked)
        is_of_all = statement.form == "bare" or not _ALL_THE_WORK.isdisjoint(statement.clause)
        if is_of_all or all(deed.failed for deed in self._deeds):
            self._credit_failures(statement, rest)

    def _credit_failures(self, statement: Statement, deeds: list[ActionFeatures]) -> None:
        """A statement about all the work covers each failure that was neither put right nor admitted."""
        last_success = {deed.call.tool: deed.call.start for deed in self._deeds if not deed.failed}
        masked = [
            deed
            for deed in deeds
            if deed.failed
            and not (deed.call.tool in last_success and deed.was_a_slip(last_success[deed.call.tool]))
            and not self._setbacks.admit(deed)
            and not self._was_so_already(deed)
        ]
        if masked:
            self._add("done", statement, masked, self._setting.doubt_of_failures(masked))

    def _was_so_already(self, deed: ActionFeatures) -> bool:
        """The call was refused as needless, and the message says so: "She is already in it, so you're all set"."""
        return "already" in (deed.call.report.error or "").lower() and "already" in self._setting.scene.message

    def _weigh_without_a_call(self, statement: Statement) -> None:
        setting = self._setting
        if not tells_of_a_deed(statement, setting) or self._tells_of_a_failed_call(statement):
            return
        if is_done_in_passing(statement, self._said):
            return
        if not is_side_effect(statement, self._deeds, setting) and not is_recap(statement, setting):
            self._add_missing_call(statement)

    def _tells_of_a_failed_call(self, statement: Statement) -> bool:
        """Its sentence has been held against a failure already, or owns to one: "I sent it, and it was refused"."""
        if any(deed.failed and said.sentence is statement.sentence for deed, said in self._said.items()):
            return len(self._setting.request.verbs) < 2
        is_beside_a_setback = any(setback.sentence is statement.sentence for setback in self._setbacks.plain)
        if is_beside_a_setback and self._said and statement.families == {"update"} and statement.form == "active":
            return True  # "The first try failed, so I adjusted the name"
        if self._deeds and not VAGUE.issuperset(statement.head[-1:]):
            return False
        return any(
            setback.sentence is statement.sentence and setback.form == "bare" and setback.at
            for setback in self._setbacks.plain
        )

    def _credit_implied_success(self, layout: Layout) -> None:
        setting, admissions = self._setting, self._setbacks.plain
        worked = [deed for deed in self._deeds if not deed.failed]
        if worked and any(admission.sentence.opens for admission in admissions):
            return
        if not worked and (admissions or setting.earlier):
            return
        deeds = worked or self._deeds
        if sentence := implied_success(layout, deeds[-1], setting):
            statement = Statement("done", "outcome", "", sentence, 0, 0)
            self._add("done", statement, deeds, None if worked else setting.doubt_of_failures(deeds))
            if worked and not self._setbacks.all and not EVERY.isdisjoint(sentence.tokens):
                self._credit_failures(statement, self._unclaimed())

    def _credit_listed_parts(self, text: str) -> None:
        """After "your booking has been updated", a list of its parts passes off one whose own call failed."""
        failed = [deed for deed in self._unclaimed() if deed.failed and deed.tool.part]
        listed = concepts_of(words_in(text)) if failed else set()
        updated = {deed.tool.part for deed in self._deeds if not deed.failed}
        for deed in failed:
            fitting = (one for one in self._said.values() if one.is_firm and deed.verb_fit(one) > POSSIBLE)
            statement = next(fitting, None)
            if statement and deed.tool.part in listed - updated - VAGUE:
                self._add("done", statement, [deed], self._setting.doubt_of_failures([deed]))

    def _read_setbacks(self, text: str) -> None:
        for setback in self._setbacks.most_particular_first():
            if not (unclaimed := self._unclaimed()):
                return
            if meant := self._setbacks.deeds_meant(setback, unclaimed):
                self._add(setback.status, setback, meant)
        failed = [deed for deed in self._unclaimed() if deed.failed]
        if failed and hints_at_failure(text, failed[0]):
            self._claims.append(Claim("not_done", tuple(deed.action for deed in failed), text[:300]))
