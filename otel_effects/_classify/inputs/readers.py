"""Finds a call's command line, statement, request, source code or action among its arguments, and has it read."""

import shlex
from collections.abc import Callable, Mapping
from typing import Any, Final, NamedTuple

from otel_effects._classify.content import keyed, mapping
from otel_effects._classify.inputs.bookkeeping import BOOKKEEPING, is_bookkeeping, may_be_bookkeeping
from otel_effects._classify.inputs.code import steps_of_code
from otel_effects._classify.inputs.code.output import decode_output
from otel_effects._classify.inputs.gateways import inner_calls
from otel_effects._classify.inputs.graphql import steps_in_answer, steps_of_graphql
from otel_effects._classify.inputs.http import METHODS, steps_of_request
from otel_effects._classify.inputs.shell import steps_of_line
from otel_effects._classify.inputs.shell.exit_status import ending_of
from otel_effects._classify.inputs.sql import steps_of_sql
from otel_effects._classify.lexicon import verbs
from otel_effects._classify.lexicon.words import MAX_NAME_LENGTH, Words, name_words, word_set, words_after_namespace
from otel_effects._classify.operations.arguments import idempotency_key_of
from otel_effects._classify.results.reports import UNRECOGNISED, is_failure
from otel_effects._classify.tools import ToolProfile, tool_profile
from otel_effects._model.evidence import CallResult, Step
from otel_effects._model.vocabulary import Purpose

_MAX_ITEMS: Final = 200
_MAX_GATEWAYS: Final = 2
_INNER_TOOL: Final = {
    "write": "its inner tool writes",
    "read": "its inner tool reads",
    "opaque": "the name of its inner tool does not say what that does",
}
# The names of arguments, in lower case and without `_` or `-`.
_COMMAND_KEYS: Final = ("command", "cmd", "commands", "commandline", "shellcommand", "clicommand")
_SOURCE_KEYS: Final = ("code", "source", "script", "pythoncode", "input", "query")
_STATEMENT_KEYS: Final = ("sql", "query", "statement", "sqlquery", "statements", "queries", "mutation", "input")
_URL_KEYS: Final = ("url", "uri", "endpoint", "path")
_BODY_KEYS: Final = ("body", "json", "data", "payload", "jsonbody", "requestbody")
_ACTION_KEYS: Final = ("action", "operation", "op", "method", "command", "mode", "verb", "actiontype", "operationname")
_SHELL_LANGUAGES: Final = word_set("bash sh zsh shell powershell pwsh")
_CODE_LANGUAGES: Final = word_set("python python3 py javascript js typescript ts node nodejs")
_TAKING_INPUT: Final = word_set("query fetch http requests process stdin")
_PROGRAMS: Final = word_set("git gh kubectl helm docker aws gcloud az")
_RUNS_ANY_PROGRAM: Final = _SHELL_LANGUAGES | {"exec", "terminal"}
# Claude Code's own agents for searching and planning.
_READ_ONLY_AGENTS: Final = ("Explore", "Plan")
_ARITHMETIC: Final = word_set("calculator calc math arithmetic")
_ASKING_ACTIONS: Final = word_set("list view search query count status info check history logs")


# The purpose that the user's settings give a tool, and why.
Declared = Callable[[str], tuple[Purpose, str] | None]


class Input(NamedTuple):
    """A call of a tool, as the readers need it."""

    tool: str
    profile: ToolProfile
    arguments: Mapping[str, Any]
    result: str | None = None
    error: str | None = None


def may_vary(tool: str, profile: ToolProfile) -> bool:
    """Whether the tool's purpose may differ from call to call. A plain name may hide that, as `fetch` does."""
    return not profile.is_sure or may_be_bookkeeping(tool) or not _TAKING_INPUT.isdisjoint(name_words(tool))


def steps_of(call: Input, declared: Declared, depth: int = 0) -> list[Step]:
    """The steps in a call's arguments, or an empty list if they say no more than the tool's name does."""
    if is_bookkeeping(call.tool, call.arguments):
        return [BOOKKEEPING]
    if not call.profile.is_sure and depth < _MAX_GATEWAYS and (inner := inner_calls(call.tool, call.arguments)):
        # One result cannot be shared out among several inner calls.
        outcome = (call.result, call.error) if len(inner) == 1 else (None, None)
        calls = (Input(name, tool_profile(name), arguments, *outcome) for name, arguments in inner)
        return [step for each in calls for step in _inner_steps(each, declared, depth + 1)]
    given = keyed(call.arguments)
    if len(given) == 1 and _first(packed := keyed(mapping(*given.values())), _URL_KEYS):
        given = packed  # as LangChain's request tools have it
    return next(filter(None, (read(call, given) for read in _READERS)), [])


def _inner_steps(call: Input, declared: Declared, depth: int) -> list[Step]:
    setting = declared(call.tool)
    purpose = setting[0] if setting else call.profile.purpose
    steps = steps_of(call, declared, depth) if not setting and may_vary(call.tool, call.profile) else []
    return steps or [Step(purpose, call.tool[:MAX_NAME_LENGTH], _INNER_TOOL[purpose], call.arguments)]


def _first(given: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((given[key] for key in keys if given.get(key)), None)


def _text(value: object, joined_by: str) -> str | None:
    if isinstance(value, list) and 0 < len(value) <= _MAX_ITEMS and all(isinstance(item, str) for item in value):
        return joined_by.join(value)
    return value if isinstance(value, str) else None


def _command_line(call: Input, given: Mapping[str, Any]) -> list[Step]:
    words, runs = name_words(call.tool), call.profile.runs
    if isinstance(given.get("action"), dict):
        given = keyed(given["action"])  # as OpenAI's hosted shell tools have it
    is_shell = runs == "shell" or str(given.get("language")).lower() in _SHELL_LANGUAGES
    value = _first(given, _COMMAND_KEYS + (_SOURCE_KEYS if is_shell else ()))
    may_be_shell = call.profile.purpose == "opaque" or "process" in words
    if not (is_shell or may_be_shell) or "send" in words or runs == "query" or given.get("isinput") in (True, "true"):
        return []
    line = _text(value, "\n")
    if line is None or (not is_shell and runs != "code" and " " not in line and isinstance(value, str)):
        return []
    if isinstance(value, list) and "commands" not in given:
        line = shlex.join(value)
    elif isinstance(given.get("args"), list) and _text(given["args"], ""):
        line = f"{line} {shlex.join(given['args'])}"
    return steps_of_line(_as_run(line, words, given), call.result, call.error)


def _as_run(line: str, tool_words: Words, given: Mapping[str, Any]) -> str:
    """The line with what the tool adds to it: its own program, and `&` if it runs in the background."""
    # A tool named after a program is given that program's arguments: `kubectl(command="get pods")`.
    program = next(filter(_PROGRAMS.__contains__, tool_words), None)
    if program and not line.startswith(program) and _RUNS_ANY_PROGRAM.isdisjoint(tool_words):
        line = f"{program} {line}"
    is_in_background = given.get("runinbackground") is True or given.get("isbackground") is True
    return f"{line} &" if is_in_background and "\n" not in line else line


def _delegation(call: Input, given: Mapping[str, Any]) -> list[Step]:
    if call.profile.runs == "agent" and given.get("subagenttype") in _READ_ONLY_AGENTS:
        return [Step("read", "", "it hands work to an agent that has no tools that edit")]
    if "skill" in given and (call.result or "").startswith("Launching skill"):
        return [Step("read", "", "it loads instructions")]
    return []


def _keystrokes(call: Input, given: Mapping[str, Any]) -> list[Step]:
    if "stdin" not in name_words(call.tool):
        return []
    is_a_poll = not _first(given, ("chars", "input", "text", "data"))
    return [Step("read", "", "it waits for a process") if is_a_poll else Step("opaque", "", "it types into a process")]


def _source_code(call: Input, given: Mapping[str, Any]) -> list[Step]:
    source = _text(_first(given, _SOURCE_KEYS), "\n") if call.profile.runs == "code" else None
    if source is None or str(given.get("language", "python")).lower() not in _CODE_LANGUAGES:
        return []
    steps = steps_of_code(source, steps_of_line)
    if all(step.purpose != "write" for step in steps) and steps[-1].purpose == "opaque":
        steps = steps_in_answer(call.result or "") + steps
    writes = sum(step.purpose == "write" for step in steps)
    report = _report_of_run(call, writes) if writes and (call.result or call.error) else None
    # The source does not show the values that a step was given, so no two can be told to be the same.
    steps = [step._replace(report=report, idempotent=True) if step.purpose == "write" else step for step in steps]
    # What is not understood comes first, so that it is not taken for a workaround of a write that failed.
    return sorted(steps, key=lambda step: step.purpose != "opaque")


def _report_of_run(call: Input, writes: int) -> CallResult:
    ending = ending_of(call.result, call.error)
    report = ending.interruption or decode_output(ending.output)
    has_crashed = bool(ending.code) or ending.is_error
    is_one_of_several = writes > 1 and is_failure(report) and ending.output.count("\n") > 0 and not ending.interruption
    return UNRECOGNISED if is_one_of_several or (has_crashed and report.status == "done") else report


def _statement(call: Input, given: Mapping[str, Any]) -> list[Step]:
    profile = call.profile
    if profile.runs != "query" and not (profile.purpose != "write" and "query" in name_words(call.tool)):
        return []
    text = _text(_first(given, _STATEMENT_KEYS) or next(iter(given.values()), None), ";\n")
    steps = (steps_of_graphql(text, given.get("variables")) or steps_of_sql(text)) if text else []
    if profile.purpose == "read":
        # It may only explain or validate the statement that it is given.
        is_harmless = all(step.purpose == "read" for step in steps)
        return [] if is_harmless else [Step("opaque", "", "its name says that it reads, and its query does not")]
    return steps


def _request(call: Input, given: Mapping[str, Any]) -> list[Step]:
    url = _first(given, _URL_KEYS)
    method = _first(given, ("method", "httpmethod", "verb"))
    words = words_after_namespace(call.tool)
    is_named_for_http = words[:1] in (("http",), ("requests",))
    if method is None and (call.profile.runs == "http" or is_named_for_http):
        has_body = _first(given, _BODY_KEYS) is not None
        method = next(
            (word for word in words if word.upper() in METHODS), None if has_body or "url" not in given else "GET"
        )
    if not (isinstance(url, str) and isinstance(method, str) and method.upper() in METHODS):
        return []
    is_general = call.profile.purpose != "write" or is_named_for_http
    steps = steps_of_request(method.upper(), url, _first(given, _BODY_KEYS)) if is_general else []
    has_key = idempotency_key_of(mapping(given.get("headers"))) is not None
    return [step._replace(idempotent=True) for step in steps] if has_key else steps


def _action(call: Input, given: Mapping[str, Any]) -> list[Step]:
    key = next((key for key in _ACTION_KEYS if isinstance(given.get(key), str)), None)
    if key is None or call.profile.is_sure or call.profile.runs not in (None, "action") or " " in given[key]:
        return []
    if not _ARITHMETIC.isdisjoint(name_words(call.tool)):
        return []
    action = name_words(given[key][:60])
    purpose = _purpose_of_action(action)
    if purpose == "opaque":
        return [Step("opaque", "", "its action does not say what it does")]
    things = [word for word in words_after_namespace(call.tool) if word not in verbs.VAGUE_VERBS and word != "tool"]
    name = "_".join((*action, *(["file"] if "path" in given else things)))
    rest = {name: value for name, value in call.arguments.items() if value is not given[key]}
    return [Step(purpose, name, f"its action is a verb that {purpose}s", rest)]


def _purpose_of_action(action: Words) -> Purpose:
    if verbs.VAGUE_VERBS.issuperset(action):
        return "opaque"
    purpose = tool_profile("_".join(action)).purpose
    if purpose == "read":
        is_plain = len(action) > 1 or action[0] in verbs.READ_VERBS or action[0] in _ASKING_ACTIONS
        return "read" if is_plain else "opaque"
    return "write" if action[0] in verbs.FAMILIES else purpose


# The first that finds a step decides.
_READERS: Final[tuple[Callable[[Input, Mapping[str, Any]], list[Step]], ...]] = (
    _delegation,
    _keystrokes,
    _request,
    _statement,
    _action,
    _command_line,
    _source_code,
)
