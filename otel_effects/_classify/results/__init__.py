"""Decodes what a write tool returned or raised. Nothing here raises, does I/O or uses up an iterator.

`decoder` takes a result apart, and offers each part to a list of shapes. A shape is a function that returns a
`CallResult`, or None if the value is not of its kind. The first shape to answer decides.

To recognise a new        Add
mapping (or JSON, repr)   a function to `protocols`, `vendors` or `envelopes`, and a row to `decoder._SHAPES`
format of text            a function to `texts._SHAPES`
wording of a failure      a row to `failure_phrases.FAILURE_PHRASES`, or to `foreign_phrases`
wording of a user's "no"  a row to `declines.DECLINE_PHRASES`
class of live object      a function to `objects._CONVERTERS`
timeout or network error  a phrase to `errors`, which decides whether a failure leaves the write in doubt

Then add an example to the tables in tests/results. A result in which no shape finds a failure is `done`, and is
marked `assumed` unless something in it shows success.
"""

from functools import lru_cache

from otel_effects._classify.results.by_tool import resolve
from otel_effects._classify.results.declines import is_declined
from otel_effects._classify.results.decoder import Decoder
from otel_effects._classify.results.errors import from_status as decode_http_status
from otel_effects._classify.results.errors import from_text as decode_error
from otel_effects._classify.results.markers import is_redacted
from otel_effects._classify.results.objects import from_exception
from otel_effects._classify.results.parsing import parse
from otel_effects._classify.results.reports import UNRECOGNISED, failed
from otel_effects._model.evidence import CallResult

__all__ = [
    "decode_error",
    "decode_exception",
    "decode_http_status",
    "decode_result",
    "is_declined",
    "is_redacted",
    "parse_loosely",
]

_MAX_CACHED_TEXT = 200


# Tools give the same few short answers over and over.
@lru_cache(maxsize=512)
def _decode_short(text: str, tool: str) -> CallResult:
    return Decoder(tool).decode(text)


def decode_result(value: object, tool: str = "") -> CallResult:
    """Decode a write's result, as text or any value. Given `tool`, "rejected" from a rejecting tool is a success."""
    try:
        is_short = type(value) is str and len(value) + len(tool) <= _MAX_CACHED_TEXT
        report = _decode_short(value, tool) if is_short else Decoder(tool).decode(value)
    except Exception:  # the value is the application's own object, and may raise on any touch
        return UNRECOGNISED
    return report if type(report) is CallResult else resolve(report, tool)


def decode_exception(error: BaseException) -> CallResult:
    """The report of a call that raised. Its `error` holds the class name and HTTP status, and never the message."""
    try:
        return from_exception(error)
    except Exception:
        return failed(type(error).__name__)


def parse_loosely(text: str) -> object:
    """Parse JSON or a Python repr, keeping the complete part if it was cut off. Other text is returned unchanged."""
    try:
        return parse(text)
    except RecursionError:  # the caller's own stack was nearly full
        return text
