"""Works out how each command of a line went, from the line's one exit status and its output.

A command is given a failure only if it must have failed or never run. Where another may be the cause, it is `unknown`.
"""

import re
from collections.abc import Sequence
from typing import Final

from otel_effects._classify.inputs.code.output import decode_output
from otel_effects._classify.inputs.shell import signs
from otel_effects._classify.inputs.shell.exit_status import Ending
from otel_effects._classify.inputs.shell.options import operands_in, option_names
from otel_effects._classify.inputs.shell.steps import Invocation
from otel_effects._classify.inputs.shell.table import COMMITS, FORMATS_CODE, NEVER_SILENT
from otel_effects._classify.lexicon.words import name_words, word_set
from otel_effects._classify.patterns import lazy
from otel_effects._classify.results import decode_error, decode_result
from otel_effects._classify.results.reports import ASSUMED_DONE, DONE, PENDING, UNRECOGNISED, excerpt, is_failure
from otel_effects._model.evidence import CallResult

# Of a long output, this much of each end is read.
_END: Final = 1_500
_SHORT: Final = 300
_NOT_FOUND: Final = 127
_NOT_RUN: Final = CallResult("not_done", "not_run", "an earlier command of the line failed")
# The kinds of invocation whose output is an answer to be decoded.
_ANSWERING: Final = word_set("http sql code")
_FILTERS: Final = word_set("head tail cat tee sort uniq wc cut tr sed awk less more column")
# Each of their operands is a target of its own, after a script or a mode for the last four.
_ONE_BY_ONE: Final = {"rm": 0, "rmdir": 0, "mkdir": 0, "touch": 0, "sed": 1, "perl": 1, "chmod": 1, "chown": 1}
# In place of a step's verbs, to get the signs that hold for all of a program's subcommands.
_GENERAL: Final = frozenset({""})
_LAST_NUMBER = lazy(r"(\d{1,3})\W{0,8}\Z")
_EXISTS = lazy(r"File exists|already exists")
_SHELL_PREFIX = lazy(r"(?m)^(?:\S{0,20}sh|\(eval\)): ?(?:line )?(?:\d+: )?")
_NOTICE = lazy(r"(?i)warning|notice|note:|created|removing leading")
_CHECK_NOT_RUN = lazy(
    r"(?i)(?:command|script|:) not found|missing script|no rule to make|no module named '?pytest"
    r"|no tests? (?:ran|found)|no checks reported"
    r"|unrecognized (?:arguments|subcommand)|unknown (?:option|flag|command)|no such task"
)


def reports_of(invocations: Sequence[Invocation], ending: Ending) -> list[CallResult]:
    """A report for each invocation. One that only reads has nothing to report, and is given `done`."""
    line = _Line(invocations, ending)
    reports: list[CallResult] = []
    skipped = False
    for at, each in enumerate(invocations):
        is_judged = each.step.purpose != "read" or each.step.check
        report = _NOT_RUN if skipped and is_judged else line.report_of(at) if is_judged else DONE
        reports.append(report)
        command = each.command
        if command.words and (at + 1 == len(invocations) or invocations[at + 1].command is not command):
            has_failed = report.status == "not_done" and command.sets_status and line.has_failed
            skipped = command.operator in ("&&", "|") and (skipped or has_failed)
    return reports


class _Line:
    def __init__(self, invocations: Sequence[Invocation], ending: Ending) -> None:
        self._all = invocations
        self._ending = ending = _with_echoed_status(invocations, ending)
        output = ending.output
        self._output = output if len(output) <= 2 * _END else f"{output[:_END]}\n{output[-_END:]}"
        # What may have printed an error of its own, or any text at all.
        self._printers = [each for each in invocations if each.kind != "quiet" and not _is_a_filter(each)]
        self._shown = {each: self._shown_by_sign(each) for each in invocations if each.step.purpose == "write"}
        self._answer: CallResult | None = None
        self.has_failed = bool(ending.code) or (ending.code is None and (ending.is_error or self._is_only_an_error()))
        self._failure = decode_error(self._error_text()) if self.has_failed else UNRECOGNISED

    def report_of(self, at: int) -> CallResult:
        each, ending = self._all[at], self._ending
        if shown := self._shown.get(each):
            return shown
        if ending.interruption:
            return self._if_interrupted(at, ending.interruption)
        if each.command.operator == "&":
            return PENDING
        if each.step.check:
            return self._of_check(at)
        if each.kind in _ANSWERING and each.step.purpose == "write" and (answer := self._answer_to(each)):
            return answer
        return self._by_status_or_error(at)

    def _if_interrupted(self, at: int, interruption: CallResult) -> CallResult:
        """Only the last command is sure to have been cut short or never reached."""
        is_sure = not interruption.error or interruption.status == "not_done" or self._is_last(at)
        return interruption if is_sure else UNRECOGNISED

    def _by_status_or_error(self, at: int) -> CallResult:
        """The report of a command that printed no sign or answer of its own."""
        each, ending = self._all[at], self._ending
        if self._exited_with_zero(each):
            return DONE
        # A message of failure with no status or flag may be any command's.
        is_of_the_line = ending.code or ending.is_error or all(one.command.sets_status for one in self._shown)
        if each.command.sets_status and self.has_failed and is_of_the_line:
            return self._in_a_failed_line(at)
        if error := self._general_error(each):
            is_sure = self._is_only_source(each) and not self._may_have_done_part(each)
            return decode_error(error) if is_sure else UNRECOGNISED
        if self.has_failed and ending.code is None and each.step.purpose == "write":
            # The failure is the harness's own, so the line may not have run at all.
            return self._failure if len(self._shown) == 1 else self._if_silent(each)
        return ASSUMED_DONE

    def _exited_with_zero(self, each: Invocation) -> bool:
        return each.command.sets_status and self._ending.code == 0

    def _in_a_failed_line(self, at: int) -> CallResult:
        each = self._all[at]
        if any(self._shown.get(later) for later in self._all[at + 1 :] if later.command.sets_status):
            return DONE  # a later command ran
        if each.step.purpose == "opaque":
            was_not_found = self._ending.code == _NOT_FOUND and f"{each.program}: " in self._output[:_SHORT]
            return _NOT_RUN if was_not_found and each.program else UNRECOGNISED
        if self._may_have_done_part(each):
            return UNRECOGNISED
        if self._is_last(at):
            # A command that changes only this machine leaves no doubt, whatever its error says of a network.
            return self._failure._replace(status="not_done", reason="error") if each.step.is_local else self._failure
        if error := self._general_error(each):
            return decode_error(error) if self._is_only_source(each) else self._if_silent(each)
        later_errors = (self._general_error(later) for later in self._all[at + 1 :] if later.command.sets_status)
        return DONE if any(later_errors) else self._if_silent(each)

    def _may_have_done_part(self, each: Invocation) -> bool:
        """Whether the command can fail and still leave things as the agent wanted."""
        if each.step.name == FORMATS_CODE and self._ending.code == 1:
            return True  # it fixed what it could
        if each.kind == "sql":
            return sum(other.command is each.command for other in self._all) > 1
        targets = operands_in(each.command.words[1:])[_ONE_BY_ONE.get(each.program, len(each.command.words)) :]
        names_only_some = len(targets) > 1 and any(target not in self._output for target in targets)
        return names_only_some or (each.step.is_local and _EXISTS().search(self._output) is not None)

    def _if_silent(self, each: Invocation) -> CallResult:
        """The failure, if the command always says when it has worked and has not. Otherwise it is in doubt."""
        command = each.command
        is_hidden = each.is_wrapped or command.files or command.operator == "|" or len(self._output) > _SHORT
        # A push reports on its error stream, which a harness may leave out.
        is_heard = each.step.name == COMMITS or (each.step.name in NEVER_SILENT and self._ending.code is None)
        is_silent = is_heard and not is_hidden and option_names(command.words).isdisjoint(("-q", "--quiet"))
        return self._failure if is_silent else UNRECOGNISED

    def _of_check(self, at: int) -> CallResult:
        each, output = self._all[at], self._ending.output
        if self._exited_with_zero(each):
            return DONE
        no_run = (_NOT_FOUND, 126, *((4, 5) if each.program == "pytest" else ()))
        if self._ending.code in no_run or (len(output) < _END and _CHECK_NOT_RUN().search(output)):
            return UNRECOGNISED
        is_sole_cause = self._is_last(at) and all(other is each or _is_harmless(other) for other in self._all[:at])
        if each.command.sets_status and self._ending.code and is_sole_cause:
            return CallResult("not_done", "error", excerpt(self._error_text()))
        pattern = signs.pattern_of(signs.FAILED_CHECKS, each.kind, _GENERAL)
        if pattern and (found := pattern.search(output[-_END // 2 :])):
            return CallResult("not_done", "error", _line_at(found)) if self._is_only_check(each) else UNRECOGNISED
        return UNRECOGNISED if self.has_failed else ASSUMED_DONE

    def _is_only_check(self, each: Invocation) -> bool:
        """Whether no other command of the line could have printed a failure of this kind of check."""
        # With two runs of one kind in a line, as before and after a change, the failure may be the first one's.
        return sum(other.step.check == each.step.check for other in self._all) == 1 and all(
            other.step.check or _is_harmless(other) or other.step.name == FORMATS_CODE or not other.program
            for other in self._printers
        )

    def _answer_to(self, each: Invocation) -> CallResult | None:
        """What the output says as the answer to a request, a statement or a script. Their clients often exit with 0."""
        output = self._ending.output
        if each.kind == "code" and self.has_failed and not output:
            return UNRECOGNISED  # it crashed, and the traceback that would say where was not recorded
        is_a_clean_local_run = each.step.is_local and self._ending.code == 0
        if not output or is_a_clean_local_run or (self.has_failed and each.kind != "code"):
            return None
        answer = self._answer = self._answer or decode_output(output)
        # A script's reads do not count as other printers. A database client's do, since it prints their rows.
        is_alone = all(
            other is each or (other.command is each.command and each.kind == "code") for other in self._printers
        )
        if is_failure(answer) and not (is_alone and sum(one.step.purpose == "write" for one in self._all) == 1):
            return UNRECOGNISED
        return None if answer.status == "done" and self.has_failed else answer

    def _shown_by_sign(self, each: Invocation) -> CallResult | None:
        """The report that the output has a line for, which no other kind of command prints."""
        if not self._output or each.kind in _ANSWERING or not each.program:
            return None
        verbs = frozenset(name_words(each.step.name))
        success = signs.pattern_of(signs.SUCCESSES, each.program, verbs)
        worked, failed = success and success.search(self._output), self._sign_of_failure(each.program, verbs)
        if failed and self._exited_with_zero(each):
            return DONE
        if worked and (failed or (self._ending.code and self._is_last(self._all.index(each)))):
            # Part of it worked, or the line tries twice.
            return UNRECOGNISED if self._ending.code or self._ending.is_error else ASSUMED_DONE
        if failed:
            has_twin = sum(other.step.name == each.step.name for other in self._all) > 1
            is_its_own = not has_twin or (self._ending.code and each.command.sets_status)
            return decode_error(_line_at(failed)) if is_its_own else UNRECOGNISED
        return DONE if worked else None

    def _sign_of_failure(self, program: str, verbs: frozenset[str]) -> re.Match[str] | None:
        """The program's sign of failure in the output, unless a command that only reads may have printed it."""
        pattern = signs.pattern_of(signs.FAILURES, program, verbs)
        found = pattern.search(self._output) if pattern else None
        return None if found and any(_may_print(other, found[0]) for other in self._all) else found

    def _general_error(self, each: Invocation) -> str | None:
        """A line of the output that has the form of this program's errors."""
        output, program = self._output, each.program
        if not output or not program:
            return None
        pattern = signs.pattern_of(signs.FAILURES, program, _GENERAL)
        if pattern and (found := pattern.search(output)):
            return _line_at(found)
        output = _SHELL_PREFIX().sub("", output)
        at = f"\n{output}".find(f"\n{program}: ")  # as the standard utilities report
        line = output[at:].partition("\n")[0] if at >= 0 else ""
        return line if line and not _NOTICE().search(line) else None

    def _is_only_source(self, each: Invocation) -> bool:
        """Whether no other command of the line could have printed an error in this program's form."""
        others = (other for other in self._printers if other is not each and not _is_harmless(other))
        return not each.command.is_nested and all(
            other.step.purpose == "write" and other.program != each.program and other.kind not in _ANSWERING
            for other in others
        )

    def _is_last(self, at: int) -> bool:
        """Whether nothing that may fail comes after this command."""
        command = self._all[at].command
        return all(
            later.command is command or later.kind == "quiet" or _is_a_filter(later) or not later.command.words
            for later in self._all[at + 1 :]
        )

    def _is_only_an_error(self) -> bool:
        """Whether a result with no exit status is only a message of failure, as a harness gives in place of output."""
        output = self._ending.output
        if not output or len(output) > _SHORT or "\n" in output or any(self._shown.values()):
            return False
        reads = [each for each in self._printers if each.step.purpose == "read" and each.program != "git"]
        if not all(map(_is_harmless, reads)) or any(output in each.command.words for each in self._all):
            return False  # it may be what a command read, or was told to print
        report = decode_result(output)
        return report.error is not None and not any(map(self._general_error, self._printers))

    def _error_text(self) -> str:
        code, output = self._ending.code, self._ending.output
        return ("" if code is None else f"exit code {code}: ") + output[-_SHORT:]


def _with_echoed_status(invocations: Sequence[Invocation], ending: Ending) -> Ending:
    """For a line that ends in `; echo $?`, take the status from the output, and mark the command that it is of."""
    if len(invocations) < 2 or ending.code or ending.interruption:
        return ending
    before, last = invocations[-2].command, invocations[-1].command
    echoes = last.words[:1] == ["echo"] and "$?" in last.words[-1] and before.operator == ";" and not before.is_nested
    found = _LAST_NUMBER().search(ending.output[-20:]) if echoes else None
    if found is None:
        return ending
    before.sets_status = True
    return ending._replace(code=int(found[1]), output=ending.output.rpartition("\n")[0])


def _is_a_filter(each: Invocation) -> bool:
    return each.command.piped_from is not None and each.program in _FILTERS and each.step.purpose == "read"


def _may_print(each: Invocation, sign: str) -> bool:
    """Whether a command that only reads could have printed this sign of another's failure."""
    if each.program == "git":
        return each.kind == "quiet" and sign.endswith("to commit")  # as `git status` does
    return each.kind == "read" and not (_is_a_filter(each) or _is_harmless(each) or each.command.piped_from)


def _is_harmless(each: Invocation) -> bool:
    """Whether the command only prepares for the others."""
    return each.kind == "quiet" or each.program in ("cd", "pushd", "source", ".")


def _line_at(found: re.Match[str]) -> str:
    start = found.string.rfind("\n", 0, found.start()) + 1
    return excerpt(found.string[start:].partition("\n")[0])
