"""Turns the commands of a line into steps, looking through wrappers and interpreters."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Final, cast

from otel_effects._classify.inputs.code import steps_of_code
from otel_effects._classify.inputs.limits import MAX_COMMANDS, MAX_SCRIPT_LENGTH
from otel_effects._classify.inputs.shell.interpreters import Inner, inner_of, wrapped_by
from otel_effects._classify.inputs.shell.options import operands_in
from otel_effects._classify.inputs.shell.programs import Match, look_up
from otel_effects._classify.inputs.shell.requests import NOT_FILES, steps_of_requester
from otel_effects._classify.inputs.shell.syntax import Command, commands_in
from otel_effects._classify.inputs.shell.table import BUILDS, CHECK_WORDS
from otel_effects._classify.inputs.sql import steps_of_sql
from otel_effects._model.evidence import Step
from otel_effects._model.vocabulary import Check

_MAX_DEPTH: Final = 6
_MAX_VALUE: Final = 200
_ASSIGNMENT: Final = re.compile(r"[A-Za-z_]\w*\+?=")
_PROGRAM_FOLDERS: Final = re.compile(r"(?:/usr|/opt/\w+|/usr/local)?/s?bin|.*(?:node_modules/\.bin|(?:env|vendor)/bin)")
_ENVIRONMENT_FILES: Final = ("/activate", ".env", "rc", "profile", "nvm.sh")
_NAMES_OF_CHECKS: Final = {"tests": "run_tests", "build": BUILDS}

_UNKNOWN: Final = Step("opaque", "", "it runs a command that is not known")
_UNREAD: Final = Step("opaque", "", "part of its command line could not be read")
_NOT_GIVEN: Final = Step("opaque", "", "it runs a script that is not on its command line")
_SETS_A_VARIABLE: Final = Step("read", "set_variable", "its commands only read")


@dataclass(slots=True, eq=False)
class Invocation:
    """A step, and what is needed to tell its part in the line's exit status and output."""

    step: Step
    command: Command
    # The program that does the step, and its row's kind: "read", "quiet" and so on, or "sql", "http" or "code".
    program: str = ""
    kind: str = "opaque"
    # A wrapper stands between it and the line, and may have changed its output.
    is_wrapped: bool = False


def invocations_in(line: str) -> list[Invocation]:
    return _Reader().line(line, 0)


class _Reader:
    """Reads one line, and the lines inside it. They share one limit on commands."""

    def __init__(self) -> None:
        self._commands_left = MAX_COMMANDS

    def line(self, line: str, depth: int) -> list[Invocation]:
        if self._commands_left <= 0 or depth > _MAX_DEPTH:
            return [Invocation(_UNREAD, Command(sets_status=True))]
        commands, is_whole = commands_in(line)
        self._commands_left -= len(commands)
        found = [each for command in commands for each in self._command(command, depth)]
        if not is_whole:
            for command in commands:
                command.sets_status = False
            found.append(Invocation(_UNREAD, Command(sets_status=True)))
        return found

    def _command(self, command: Command, depth: int) -> Iterator[Invocation]:
        words = command.words
        while words and "=" in words[0] and _ASSIGNMENT.match(words[0]):
            words = words[1:]
        found = self._words(words, command, depth) if words else [Invocation(_SETS_A_VARIABLE, command, "", "quiet")]
        yield from found
        for file in command.files:
            if file not in NOT_FILES:
                step = Step("write", "write_file", "it redirects to a file", {"path": file[:_MAX_VALUE]}, is_local=True)
                # The shell makes the file whatever the command goes on to do.
                is_content = len(found) == 1 and (found[0].kind == "quiet" or found[0].program == "cat")
                yield Invocation(step, command if is_content else Command(), "", "local")

    def _words(self, words: Sequence[str], command: Command, depth: int) -> list[Invocation]:
        if not words or depth > _MAX_DEPTH:
            return [Invocation(_NOT_GIVEN, command)]
        folder, _, program = words[0].rpartition("/")
        program, arguments = program[:_MAX_VALUE].removesuffix(".exe").removesuffix("@latest") or "/", words[1:]
        if program in ("source", ".") and arguments and arguments[0].endswith(_ENVIRONMENT_FILES):
            return [Invocation(_SETS_A_VARIABLE._replace(name="activate_venv"), command, program, "read")]
        is_a_path = bool(folder) and not _PROGRAM_FOLDERS.fullmatch(folder[-_MAX_VALUE:])
        if not is_a_path:
            stdin = _input_of(command)
            if (steps := steps_of_requester(program, arguments, stdin)) is not None:
                return [Invocation(step, command, program, "http") for step in steps]
            if inner := inner_of(program, arguments, stdin):
                return self._inner(inner, program, command, depth + 1)
        match = look_up(program, arguments, is_a_path=is_a_path)
        if match.row.kind != "wraps":
            return [Invocation(_step_of(match, program), command, program, match.row.kind)]
        wrapped = wrapped_by(program, match.rest) or (["true"] if program in ("env", "xargs") else [])
        return [replace(each, is_wrapped=True) for each in self._words(wrapped, command, depth + 1)]

    def _inner(self, inner: Inner, program: str, command: Command, depth: int) -> list[Invocation]:
        text = ";\n".join(inner.words)
        if not text:
            return [Invocation(_NOT_GIVEN, command, program)]
        if inner.language == "words":
            found = self._words(inner.words, command, depth)
        elif inner.language == "shell":
            found = self.line(text, depth)
            for each in found:
                each.command.sets_status &= command.sets_status
                each.command.is_nested |= command.is_nested
                each.command.operator = "&" if command.operator == "&" else each.command.operator
        else:
            is_sql = inner.language == "sql"
            start = text if len(text) <= MAX_SCRIPT_LENGTH else text[:MAX_SCRIPT_LENGTH].rpartition("\n")[0]
            steps = steps_of_sql(start) if is_sql else steps_of_code(start, lambda line: self._steps(line, depth))
            if start is not text:
                steps = [_UNREAD, *(step for step in steps if step.purpose == "write")]
            steps = [step for at, step in enumerate(steps) if step not in steps[:at]]
            found = [Invocation(step, command, program, inner.language) for step in steps or [_UNKNOWN]]
        if inner.is_elsewhere:
            for each in found:
                each.step = each.step._replace(is_local=False)
        return found

    def _steps(self, line: str, depth: int) -> list[Step]:
        return [each.step for each in self.line(line, depth + 1)]


def _input_of(command: Command) -> str | None:
    """The text that the command is given on its input, if the line spells that out."""
    source = command.piped_from
    if command.stdin is not None or source is None:
        return command.stdin
    if source.words[:1] in (["echo"], ["printf"]):
        return " ".join(operands_in(source.words[1:]))
    return source.stdin if source.words == ["cat"] else None


def _step_of(match: Match, program: str) -> Step:
    (kind, name, _), known_as, rest = match
    if kind == "opaque":
        return _UNKNOWN
    if kind == "quiet" and program != "git":
        return Step("read", name, "its commands only read")
    target = " ".join(word for word in operands_in(rest[:12]) if " " not in word)[:_MAX_VALUE]
    arguments = {"program": program, "path" if name.endswith("_file") else "ref": target}
    if kind in CHECK_WORDS:
        name = _NAMES_OF_CHECKS.get(kind, "run_checks")
        return Step("read", name, "it runs tests, a build or a linter", arguments, check=cast(Check, kind))
    if kind in ("read", "quiet"):
        return Step("read", name, "its commands only read", arguments)
    why = f"it runs `{known_as}`" if known_as else "its subcommand is a verb that writes"
    return Step("write", name, why, arguments, is_local=kind == "local")
