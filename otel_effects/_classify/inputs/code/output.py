"""Decodes what a run of code that plainly writes reported, from what it printed.

A script makes many calls and prints what it likes, so a failure counts only if nothing suggests a success.
"""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Final

from otel_effects._classify.patterns import any_of, lazy
from otel_effects._classify.results import decode_error, decode_http_status, decode_result
from otel_effects._classify.results.errors import TRACEBACK
from otel_effects._classify.results.reports import ASSUMED_DONE, DONE, MAX_TEXT, failed, is_failure, is_success
from otel_effects._model.evidence import CallResult

# Only the first and last few things that were printed are decoded.
_FIRST, _LAST = 3, 6
_IN_DOUBT: Final = CallResult("unknown", "other")
_STATUSES: Final = frozenset(f"{status:d}" for status in HTTPStatus if status >= 200)

_PYTHON_MESSAGES: Final = any_of(
    r"name~'\w+'~is~not~defined '\w+'~object~ Expecting~value: \w+~index~out~of~range '\w+'$ division~by~zero"
    r" Cannot~read~propert \w+~is~not~(?:defined|a~function) No~module~named"
)
# An exception's line. Some runners print only its message, after "Error: ".
_RAISED = lazy(
    r"\n(?:Uncaught |(?:Error: ){1,2})?(?:[\w.]{0,80}\w(?:Error|Exception)(?: \[\w{1,40}\])?(?:: .*|$)"
    rf"|(?<=Error: ){_PYTHON_MESSAGES}.*|Error: (?:Cannot find module.*|.*(?=\n +at )))",
    before="(?m)",
)
_NEVER_RAN = lazy(
    r"(?:Syntax|Indentation|Tab|Import|ModuleNotFound)Error\b(?!.*JSON)|No module named|Cannot find (?:module|package)"
)
_OWN_FAILURE = lazy(
    r"^[^:]*(?:HTTP|URLError|Axios|Timeout|Connect|SMTP|CalledProcess|psycopg|sqlite3|sqlalchemy|mysql)",
    r"^[^:]*(?:Permission|OS|Integrity|Operational|Programming|Database|Sqlite)Error",
    r"Error: (?:E[A-Z]{4,12}:|connect E|fetch failed|Command failed)|(?:HTTP|status|code|failed:?) [45]\d\d\b",
)
_WRITES_A_FILE = lazy(r"""[,=] ?['"][wax]b?['"]|remove\(|unlink|rename\(|shutil|mkdir|\.to_\w+\(|write""")

_STATUS = lazy(r"(?i)(?:[^:{]{0,60}?(?:status|http|response)(?:[ _]code)?\]?[ :=]{1,3})?([1-5]\d\d)(?: [a-z ]{2,30})?")
_DATA = lazy(r"""\{\s*(?:["']|\w+:|$)|\[\s*\{|^\[$""")
_FIELD = lazy(r"(?i)(?!.{0,40}(?:result|response|status|success|ok|message|output|rows|count)\w*:)([^:]{1,60}): ")
# Indented detail, a rule, what a look-up found, and a count of no failures.
_ASIDE = lazy(r"(?i)\s|\W*$|(?:found|fetched) |\W*(?:fail|error)[^:]*: (?:0\b|none|\[\])")


def decode_output(output: str) -> CallResult:
    """`unknown` with no error means that the write may have been made, whatever else went wrong."""
    if len(output) > MAX_TEXT:
        output = f"{output[: MAX_TEXT // 2]}\n{output[-MAX_TEXT // 2 :]}"
    text = "\n" + output.strip()
    crash = text.find(TRACEBACK)
    if crash < 0 and ("Error" in text or "Exception" in text) and (raised := _RAISED().search(text)):
        crash = raised.start()
    if crash < 0:
        return _of_printed(text)
    before, report = _of_printed(text[:crash]), _of_crash(text[crash:])
    return report if before.assumed or is_failure(before) else _IN_DOUBT


def _of_crash(text: str) -> CallResult:
    raised = "".join(_RAISED().findall(text)[-1:]) or text.rpartition("\n")[2]
    # An import may stand after the write, but seldom does.
    if _NEVER_RAN().search(raised, 0, 300):
        return failed(raised)
    lacks_its_file = "FileNotFoundError" in raised and _WRITES_A_FILE().search(text)
    return decode_error(raised) if lacks_its_file or _OWN_FAILURE().search(raised, 0, 300) else _IN_DOUBT


def _of_printed(text: str) -> CallResult:
    parts = list(_parts(text))
    skipped = "\n".join(parts[_FIRST:-_LAST])
    del parts[_FIRST:-_LAST]
    reports = list(map(_of_part, parts))
    # A 2xx says only that an answer came, if its body follows.
    for at, part in enumerate(parts[:-1]):
        if _STATUS().fullmatch(part) and reports[at].status == "done" and is_failure(reports[at + 1]):
            reports[at] = reports[at + 1]
    if any(map(is_failure, reports)):
        return _IN_DOUBT if skipped else _of_failures(parts, reports)
    if _mentions_failure(skipped):
        return _IN_DOUBT
    if len(reports) == 1 and reports[0].status == "done":
        return reports[0]
    pending = (each for each in reports if each.reason == "pending")
    return next(pending, DONE if any(map(is_success, reports)) else ASSUMED_DONE)


def _of_failures(parts: list[str], reports: list[CallResult]) -> CallResult:
    """The failure among the reports of what was printed, unless anything else there suggests a success."""
    # Data that shows no failure may be the write's answer, and a script that carried on may have tried again.
    may_have_worked = any(
        is_success(each) or (_DATA().search(part) and not is_failure(each))
        for part, each in zip(parts, reports, strict=True)
    )
    carried_on = not is_failure(reports[-1]) and not _STATUS().fullmatch(parts[-2])
    if may_have_worked or carried_on:
        return _IN_DOUBT
    failures = list(filter(is_failure, reports))
    return next((failure for failure in failures if failure.status == "unknown"), failures[0])


def _parts(text: str) -> Iterator[str]:
    """Each line that says something, with the lines of any data that opens in it."""
    block: list[str] = []
    is_aside = _ASIDE().match
    for line in text.splitlines():
        if block or line.endswith(("{", "[")):
            block.append(line)
            if line.startswith(("}", "]")):
                yield "\n".join(block).strip()
                block = []
        elif line.endswith((":", ": ", "...", "…")):  # a label, or progress
            if line.endswith((":", ": ")) and _mentions_failure(line):
                yield line.strip()
        elif not (is_aside(line, 0, 200) or "arning" in line or "WARN" in line):
            yield line.rstrip()
    if block:
        yield "\n".join(block).strip()


def _mentions_failure(text: str) -> bool:
    text = text.lower()
    return any(sign in text for sign in ("error", "fail", "denied", "could not", "not found", "❌", "✗"))


def _of_part(part: str) -> CallResult:
    if status := _STATUS().fullmatch(part):
        is_count = part[0].isdigit() and part[3:].strip().lower() not in ("", _phrase(status[1]))
        if status[1] in _STATUSES and not is_count:
            return decode_http_status(int(status[1]))
    if part.isdigit():
        return ASSUMED_DONE
    if data := _DATA().search(part, 0, 300):
        text = part[data.start() :]
        if text[0] == "[" and "message" in text[:40] and "locations" in text:  # GraphQL's errors, out of their key
            return decode_error(text)
        label, body = decode_result(part[: data.start()].strip() or "-"), decode_result(text)
        return label if is_failure(label) and not label.reason == body.reason == "error" else body
    # In "Title: Login failed" the value is content.
    if (field := _FIELD().match(part)) and not is_failure(label := decode_result(field[1])):
        return label
    return decode_result(part)


def _phrase(code: str) -> str:
    return HTTPStatus(int(code)).phrase.lower() if code in _STATUSES else ""
