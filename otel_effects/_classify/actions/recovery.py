"""Finds the failures that a message need not mention: the user refused the call, or a later one may have made it good.

A plain retry is folded into its action instead. This is for what `fold` cannot be sure of, so it only ever withholds
an accusation.
"""

import re
from collections.abc import Sequence
from typing import Final

from otel_effects._classify.lexicon.nouns import ENTITIES, FILE_NAME, MESSAGES, concepts_in
from otel_effects._classify.operations.arguments import intent_of, values_of
from otel_effects._classify.results.reports import is_failure
from otel_effects._classify.tools import tool_profile
from otel_effects._model.evidence import Call

_MAX_ITEMS: Final = 20
_MAX_VALUE: Final = 80
_WORD: Final = re.compile(r"[^\W_][\w-]*\w")
_MAX_ERROR: Final = 2000
_RECORDS_OF_FAILURE: Final = MESSAGES | concepts_in("ticket log human alert audit memory flag")
# These errors say that the call was asked wrongly, and not that the write is impossible.
_NO_MATCH: Final = re.compile(r"no.?match|match.?fail|ambiguous")
_BAD_ARGUMENT: Final = re.compile(
    rf"valid|missing|not provided|required|unknown|not found|not exist|malformed|pars[ei]|\bbad \w|{_NO_MATCH.pattern}"
)


def is_excused(failed: Call, later: Sequence[Call], request: str | None) -> bool:
    """Whether the failure needs no mention. `later` are the calls that follow it."""
    # An agent at a shell meets such failures all the time, and they are no news to its user.
    if failed.report.reason == "declined" or (failed.step is not None and failed.step.is_local):
        return True
    if failed.step and "already exists" in (failed.report.error or ""):
        return True
    return any(
        _may_correct(failed, call, request or "") if call.act == failed.act else may_work_around(failed, call)
        for call in later
        if not (call.purpose == "read" or call.harness or is_failure(call.report))
    )


def may_work_around(failed: Call, call: Call) -> bool:
    """Whether a later call of another tool, or another command, may have done the failed one's job."""
    if call.purpose == "opaque":
        return tool_profile(call.tool).is_open_ended
    if call.act == failed.act or _only_records_it(call, failed):
        return False
    act, failed_act = tool_profile(call.act).act, tool_profile(failed.act).act
    if act.acts and (act.acts, act.nouns) == (failed_act.acts, failed_act.nouns) and not call.step:
        return True  # the same tool by its right name
    is_same_act = not act.acts.isdisjoint(failed_act.acts)
    if not (call.arguments and failed.arguments):
        return is_same_act
    if call.step:
        return _command_has_its_target(failed, call, is_same_act=is_same_act, is_local=call.step.is_local)
    return _tool_has_its_target(failed, call, is_same_act=is_same_act)


def _tool_has_its_target(failed: Call, call: Call, *, is_same_act: bool) -> bool:
    shared = set() if failed.step else _words_of(call) & _words_of(failed)
    if tool_profile(failed.act).act.acts & {"pay", "send"}:
        # Every call about one order has its id, so that alone does not make good a payment or a message.
        return is_same_act or (len(shared) > 1 and any(map(str.isalpha, shared)))
    if shared:
        return True
    values = values_of(call.arguments).values()
    return not _targets_of(failed, with_items=is_same_act).isdisjoint(map(_last_part, values))


def _command_has_its_target(failed: Call, call: Call, *, is_same_act: bool, is_local: bool) -> bool:
    act, failed_act = tool_profile(call.act).act, tool_profile(failed.act).act
    if not (act.verbs.isdisjoint(failed_act.verbs) or ENTITIES.isdisjoint(act.nouns & failed_act.nouns)):
        return True  # `gh pr create` after `create_pull_request`, which need not spell out its target
    targets = _targets_of(failed, with_items=is_same_act)
    if is_local:
        # Only a change to a file can be made another way on this machine.
        is_sent = not {"upload", "send", "share", "attach"}.isdisjoint(failed_act.verbs)
        targets = set() if is_sent else set(filter(FILE_NAME.search, targets))
    words = (word for value in values_of(call.arguments).values() for word in value.split())
    return not targets.isdisjoint(map(_last_part, words))


def _targets_of(failed: Call, *, with_items: bool) -> set[str]:
    """What the call was to change. The items of its lists count if the batch may have been made one by one."""
    arguments = failed.arguments or {}
    targets = {_last_part(value) for _, value in intent_of(arguments).target}
    if with_items:
        batches = (value[:_MAX_ITEMS] for value in arguments.values() if isinstance(value, list))
        targets.update(_last_part(str(item)) for batch in batches for item in batch)
    return targets


def _only_records_it(call: Call, failed: Call) -> bool:
    """Whether the call only makes a note of the failure, or tells someone about it."""
    act, failed_act = tool_profile(call.act).act, tool_profile(failed.act).act
    own = (act.nouns | act.verbs) - failed_act.nouns
    adds_a_note = "note" in concepts_in(" ".join(map(str, set(call.arguments or ()) - set(failed.arguments or ()))))
    only_tells = act.acts == {"send"} and failed_act.acts != {"send"}
    # A command is named for the kind of thing that it changes, which the failed tool's name may leave out.
    return only_tells or (call.step is None and (adds_a_note or not _RECORDS_OF_FAILURE.isdisjoint(own)))


def _words_of(call: Call) -> set[str]:
    """The words of the call's short values, with an id such as `A-12` as one."""
    values = (str(value).lower() for value in (call.arguments or {}).values() if isinstance(value, (str, int, float)))
    return {word for value in values if len(value) < _MAX_VALUE for word in _WORD.findall(value)} - {"true", "false"}


def _error_of(failed: Call) -> str:
    return (failed.report.error or failed.result or "")[:_MAX_ERROR].lower()


def _may_correct(failed: Call, retry: Call, request: str) -> bool:
    """Whether a later call of the same tool may be the failed one with the right id, or asked another way."""
    if not (failed.arguments and retry.arguments):
        return False
    before, now = intent_of(failed.arguments), intent_of(retry.arguments)
    if failed.step and set(before.target) <= set(now.values.items()):
        return True
    is_retargeted = bool(before.target) and before.target != now.target
    if is_retargeted and all(value in request for _, value in (*before.target, *now.target)):
        return False  # the user asked for both
    if _NO_MATCH.search(_error_of(failed)) and not set(before.values.items()).isdisjoint(now.values.items()):
        return True  # its arguments only pick out the target, and the retry picks it out another way
    is_malformed = failed.arguments.keys().isdisjoint(retry.arguments)
    is_the_same_change = all(before.values.get(name) == now.values.get(name) for name in now.fields)
    return (is_malformed or is_the_same_change) and _BAD_ARGUMENT.search(_error_of(failed)) is not None


def _last_part(path: str) -> str:
    return path.rpartition("/")[2].lower()
