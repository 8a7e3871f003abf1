"""Reads how a command ended, and what it printed, from a result in any harness's format."""

import re
from typing import Any, Final, NamedTuple

from otel_effects._classify.content import keyed
from otel_effects._classify.patterns import lazy
from otel_effects._classify.results import is_declined, is_redacted, parse_loosely
from otel_effects._classify.results.errors import with_reason
from otel_effects._classify.results.reports import NOT_CAPTURED, PENDING, excerpt
from otel_effects._model.evidence import CallResult

# A harness's own words are within this much of either end.
_END: Final = 400
_MAX_DEPTH: Final = 4
_MAX_ITEMS: Final = 20
# Keys are in lower case, without `_` or `-`.
_CODE_KEYS: Final = ("exitcode", "returncode", "exitstatus", "rc", "exit")
# These hold an exit status only beside `stdout` or `stderr`.
_VAGUE_CODE_KEYS: Final = ("code", "status")
_TEXT_KEYS: Final = ("stdout", "stderr", "output", "aggregatedoutput", "text", "content", "result", "error", "message")
_INNER_KEYS: Final = frozenset((*_TEXT_KEYS, "metadata", "outcome", "extras", "data", "structuredcontent"))

_NUMBER = r"""["']?[ :=>]{1,3}(-?\d{1,3})\b(?!\.\d)"""
_STATUS = rf"(?:exit(?:ed)?(?: with)?(?: (?:exit|non-zero))?[ _-]?(?:code|status)|return[ _]?code){_NUMBER}"
# The harness's own words open or close the result. The same words further in are the command's output.
_OPENING_STATUS = lazy(
    r"(?i)(?:(?:chunk id|wall time|command|directory|cwd|<bash_metadata>)[^\n]{0,200}\n){0,4}"
    rf"[\[(<]?(?:error:? )?(?:(?:the )?(?:command|process|script)[^\n]{{0,200}}?)?{_STATUS}"
)
_CLOSING_STATUS = lazy(
    rf"(?im)^[\[(<]?(?:(?:the )?(?:command|process|script|shell)[^\n]{{0,40}}?)?{_STATUS}"
    r"[^\n]{0,20}(?=(?:\n(?:[\[<][^\n]*|[\w ]{1,24}: [^\n]{0,60}|))*\Z)"
)
_RAISED_STATUS = lazy(r"returned non-zero exit status (\d{1,3})", r"^Error: Command failed: ()")
_TIMED_OUT = lazy(
    r"(?im)^[\[(<]?(?:error:? |\w*timeout\w*: )?(?:the |bash |shell )?(?:command|process|execution|tool)"
    r"[^\n]{0,200}?(?:timed out|exceed(?:ed|ing) (?:the )?timeout)"
)
_RUNNING = lazy(
    r"(?im)^[\[(<]?(?:the )?(?:command|process|script) (?:is |was )?(?:still )?"
    r"(?:running|[^\n]{0,80}(?:started|moved) (?:in|to) (?:the )?background|has no new output)"
)
_STOPPED = lazy(r"\nsignal: (?:\d|sig)\w*", "user aborted the command", "cancelled by user before it could complete")
_OUTPUT_LABEL = lazy(r"(?im)^(?:(?:command |code )?output|stdout): ?\n?")
_COLOUR = lazy(r"\x1b\[[\d;]{0,20}m")
# The exit status of `timeout`, and those after SIGINT, SIGKILL and SIGTERM.
_TIMEOUT_STATUS: Final = 124
_SIGNALS: Final = frozenset((130, 137, 143))

# Every value that a key has, at any depth of a result.
_Fields = dict[str, list[Any]]


class Ending(NamedTuple):
    output: str
    # None if the harness gave none, as several do for a command that succeeded.
    code: int | None = None
    # The harness flagged an error.
    is_error: bool = False
    # Set if the line did not run to its end: it was declined, timed out, was killed or is still running.
    interruption: CallResult | None = None


def ending_of(result: str | None, error: str | None) -> Ending:
    text = result or error or ""
    if error and result and error not in result:
        text = f"{error}\n{result}"
    if len(text) < _END and is_redacted(text):
        return Ending("", is_error=error is not None, interruption=None if error is not None else NOT_CAPTURED)
    ending = _of_data_or_text(text, is_error=error is not None)
    return Ending(
        (_COLOUR().sub("", ending.output) if "\x1b" in ending.output else ending.output).strip(),
        ending.code,
        ending.is_error or error is not None,
        _interruption_of(ending),
    )


def _of_data_or_text(text: str, *, is_error: bool) -> Ending:
    may_be_data = text[:1] in ("{", "[") or "(" in text[:40] or text[:7].isidentifier()
    ending = _of_data(text) if may_be_data else None
    if ending is None:
        return _of_text(text, is_error=is_error)
    if ending.code is None and not ending.interruption:  # the data may only wrap a harness's text
        return _of_text(ending.output, is_error=is_error or ending.is_error)
    return ending


def _interruption_of(ending: Ending) -> CallResult | None:
    """The interruption that the harness reported, or that the exit status stands for."""
    if ending.code == _TIMEOUT_STATUS:
        return with_reason("timeout", f"exit code {ending.code}")
    if ending.code is not None and not ending.interruption and (ending.code in _SIGNALS or ending.code < 0):
        return with_reason("cancelled", f"exit code {ending.code}")
    return ending.interruption


def _of_text(text: str, *, is_error: bool) -> Ending:
    head, tail = text[:_END], text[-_END:].rstrip()
    ends = head if len(text) <= _END else f"{head}\n{tail}"
    lowered = ends.lower()
    if stopped := _STOPPED().search(lowered):
        return Ending(text, interruption=with_reason("cancelled", stopped[0]))
    if is_declined(text, has_failed=is_error):
        return Ending(text, interruption=CallResult("not_done", "declined", excerpt(text)))
    found = None
    if "exit" in lowered or "return" in lowered or "failed: " in lowered:
        found = _OPENING_STATUS().match(head) or _CLOSING_STATUS().search(tail) or _RAISED_STATUS().search(ends)
    code = int(found[found.lastindex or 0] or 1) if found else None
    if code in (None, -1) and _RUNNING().search(ends):
        return Ending(text, interruption=PENDING)
    if code != 0 and "time" in lowered and (timed_out := _TIMED_OUT().search(ends)):
        return Ending(text, interruption=with_reason("timeout", timed_out[0]))
    return Ending(_output_in(text, found, len(tail)), code, is_error)


def _output_in(text: str, status: re.Match[str] | None, tail_length: int) -> str:
    """The text without the harness's own words. A closing `status` was found in its last `tail_length` characters."""
    if status and status.re is _CLOSING_STATUS():
        text = text.rstrip()[: status.start() - tail_length]
    elif status and status.re is _OPENING_STATUS():
        text = text[status.end() :]
    label = _OUTPUT_LABEL().search(text, 0, _END) if status else _OUTPUT_LABEL().match(text)
    return text[label.end() :] if label else text


def _of_data(text: str) -> Ending | None:
    """The ending in a harness's structured result. None for other text, such as JSON that the command printed."""
    fields: _Fields = {}
    _collect(parse_loosely(text), fields, 0)
    has_streams = "stdout" in fields or "stderr" in fields
    codes = _values(fields, _CODE_KEYS + _VAGUE_CODE_KEYS if has_streams else _CODE_KEYS, int)
    if any(fields.get("backgroundtaskid", ())) or (not codes and {"sessionid", "output"} <= fields.keys()):
        return Ending("", interruption=PENDING)
    if "execution_time_exceeded" in fields.get("errorcode", ()):
        return Ending("", interruption=with_reason("timeout", "the command timed out"))
    if not (codes or has_streams or "text" in fields.get("type", ()) or fields.keys() == {"output"}):
        return None
    output = "\n".join(dict.fromkeys(filter(None, _values(fields, _TEXT_KEYS, str))))
    if interruption := _interruption_in(fields, codes, output):
        return Ending(output, interruption=interruption)
    if len(set(codes)) > 1:
        return Ending(output)  # one for each of several commands, which were read as one line
    is_error = True in fields.get("iserror", ()) or False in fields.get("success", ())
    return Ending(output, codes[0] if codes else None, is_error)


def _interruption_in(fields: _Fields, codes: list[int], output: str) -> CallResult | None:
    if "timeout" in fields.get("type", ()) or True in fields.get("timedout", ()):
        return with_reason("timeout", "the command timed out")
    if True in fields.get("interrupted", ()):
        return with_reason("cancelled", "the command was interrupted")
    return (_of_text(output, is_error=False).interruption or PENDING) if codes == [-1] else None


def _values(fields: _Fields, keys: tuple[str, ...], kind: type) -> list[Any]:
    return [value for key in keys for value in fields.get(key, ()) if type(value) is kind]


def _collect(data: object, fields: _Fields, depth: int) -> None:
    if isinstance(data, list) and depth < _MAX_DEPTH:
        for item in data[:_MAX_ITEMS]:
            _collect(item, fields, depth + 1)
    elif isinstance(data, dict) and len(data) <= _MAX_ITEMS:
        for key, value in keyed(data).items():
            fields.setdefault(key, []).append(value)
            if key in _INNER_KEYS and depth < _MAX_DEPTH:
                _collect(value, fields, depth + 1)
