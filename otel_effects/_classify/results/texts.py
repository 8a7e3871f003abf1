"""Decodes text that is neither JSON nor a repr. To add a format, add a function to `_SHAPES`."""

from collections.abc import Callable
from typing import Final

from otel_effects._classify.patterns import any_of, lazy
from otel_effects._classify.results import by_tool, errors, sql
from otel_effects._classify.results.declines import is_declined
from otel_effects._classify.results.fields import Decode
from otel_effects._classify.results.markers import is_redacted
from otel_effects._classify.results.parsing import parse
from otel_effects._classify.results.prose import from_plain_sentence, from_prose, names_a_write
from otel_effects._classify.results.reports import EMPTY, NOT_CAPTURED, UNRECOGNISED, declined, failed, is_failure
from otel_effects._classify.results.vendors import SLACK_WEBHOOK_ERRORS
from otel_effects._model.evidence import CallResult

_MAX_LINES: Final = 200
_MAX_BARE: Final = 40
_PAGE_HEAD: Final = 4_000

_OBJECT_REPR = lazy(r"\[?(?:<[^<>]{1,200} at 0x[0-9a-fA-F]{1,16}>(?:, )?){1,20}\]?", r"\[object Object\]")
_RESPONSE_REPR = lazy(r"<\w{0,20}Response(?:\([^()]{0,300}\))? \[(\d{3})\b")
_CANCELLED = lazy(r"(?i)(?:(?:the )?(?:operation|action|execution|tool call) (?:was )?)?cancell?ed\.?")
_STRIPE_REPR = lazy(r"<[^<>]{1,200}> JSON: ")
_STATUS_LINE = lazy(
    r"(?:http(?:/[\d.]{1,3})?|(?:http |response )?status(?:[ _]code)?|response(?: code)?)"
    r"[ :=]{1,3}([1-5]\d\d)\b(?![.,]\d)",
    rf"([45]\d\d)[ :-]{{1,3}}{errors.STATUS_PHRASE}\b",
    r"(20\d)[ :-]{1,3}(?:ok|created|accepted|no content)\b",
    before="(?i)",
)
# How the messages of common exceptions begin. A loop that returns `str(error)` drops the class that would give it away.
_STATUS_ERROR = lazy(
    r"(?:Client error|Server error|Redirect response) '([345]\d\d) [^'\n]{0,60}' for url ",  # httpx
    r"([345]\d\d), message=['\"]",  # aiohttp
)
_BARE_EXCEPTION = lazy(
    r"Server disconnected\b",  # httpx and aiohttp
    r"Remote end closed connection\b",  # urllib
    r"<_?\w{1,30}RpcError of RPC that terminated with:",  # gRPC
    r"database (?:table )?is locked",  # SQLite
    r"[\w.<>]{1,200}\(\) got (?:an unexpected keyword|multiple values for) argument",
    r"'\w{1,80}' object (?:has no attribute|is not \w{1,20}able)",
)
_EXIT_CODE = lazy(
    r"(?i)(?:^|[\n(\[]|\b(?:command|process|script) (?:\w{1,12} ){0,2})"
    r"(?:exit(?:ed)?(?: with)?(?: exit)?[ _](?:code|status)|return ?code)[ :=]{1,3}(-?\d{1,3})\b"
)
_PAGE_TITLE = lazy(r"(?i)<(?:title|h1)[^<>]{0,200}>([^<>]{1,200})<")
_XML_ERROR = lazy(
    r"(?i)<(?:\w{1,20}:)?(?:error|errors|errorresponse|fault|tool_use_error)(?: [^<>]{0,200})?>(?!\s{0,40}</)"
)
_XML_FIELD = lazy(r"<(\w{1,40})>([^<>]{0,400})</")
_TAG = lazy(r"<[^<>]{0,400}>")
_KEY_LINE = lazy(r"([A-Za-z_][\w-]{0,40}):(?: (.*))?")
_LABEL = lazy(r"(?i)(?:\w{1,20} ){0,2}" + any_of("response result output returned body observation") + r":?\s{1,4}")
_COMMIT = lazy(r"\[[\w./-]{1,100} (?:\(root-commit\) )?([0-9a-f]{7,40})\] ")
_FATAL_LINE = lazy(r"\n(?:fatal|error|ERROR|FATAL|Error): [^\n]{1,300}")


def from_text(text: str, decode: Decode) -> CallResult:
    if report := _bare_words(text) or from_plain_sentence(text):
        return report
    for shape in _SHAPES:
        if report := shape(text, decode):
            return report
    return from_prose(text)


def _bare_words(text: str) -> CallResult | None:
    if len(text) > _MAX_BARE:
        return None
    if _CANCELLED().fullmatch(text):
        return by_tool.cancellation(text.rstrip("."))
    return failed(text) if text in SLACK_WEBHOOK_ERRORS else None


def _declined(text: str, decode: Decode) -> CallResult | None:
    return declined(text) if is_declined(text) else None


def _placeholder(text: str, decode: Decode) -> CallResult | None:
    if is_redacted(text):
        return NOT_CAPTURED
    return EMPTY if text[0] in "[<" and _OBJECT_REPR().fullmatch(text) else None


def _http_status(text: str, decode: Decode) -> CallResult | None:
    found = _RESPONSE_REPR().match(text) if text[0] == "<" else _STATUS_LINE().match(text)
    if found is None:
        return None
    rest = text[found.end() :]
    report = errors.from_status(int(found[found.lastindex or 0]), rest)
    if report.error:
        return errors.with_reason(report.reason or "error", text)
    brace = rest.find("{")
    return body if brace >= 0 and is_failure(body := decode(rest[brace:])) else report


def _exception_message(text: str, decode: Decode) -> CallResult | None:
    if found := _STATUS_ERROR().match(text):
        report = errors.from_status(int(found[found.lastindex or 0]))
        return errors.with_reason(report.reason or "error", text) if report.error else report
    return errors.from_text(text) if _BARE_EXCEPTION().match(text) else None


def _markup(text: str, decode: Decode) -> CallResult | None:
    if text[0] != "<" or not ("</" in text or text.startswith(("<!", "<?", "<html"))):
        return None
    head = text[:_PAGE_HEAD]
    if "<html" in head.lower() or head[:9].lower() == "<!doctype":
        title = _PAGE_TITLE().search(head)
        report = decode(title[1]) if title else UNRECOGNISED
        # A web page in place of an API's answer may be a login form as well as a confirmation.
        return report if is_failure(report) else UNRECOGNISED
    if _XML_ERROR().search(head):
        return errors.from_text(_TAG().sub(" ", head))
    fields = {name: parse(value) for name, value in _XML_FIELD().findall(head)}
    return decode(fields or _TAG().sub(" ", head))


def _traceback(text: str, decode: Decode) -> CallResult | None:
    return errors.from_text(text) if text.startswith(errors.TRACEBACK) or f"\n{errors.TRACEBACK}" in text else None


def _commit(text: str, decode: Decode) -> CallResult | None:
    found = _COMMIT().match(text) if text[0] == "[" else None
    return CallResult("done", revision=found[1]) if found else None


def _wrapped_data(text: str, decode: Decode) -> CallResult | None:
    """Decode data that is in a code fence, after a label such as "Response:", or followed by more text."""
    if text.startswith("```"):
        return decode(text.partition("\n")[2].partition("```")[0])
    if text[0] == "{":
        data = parse(text.partition("\n")[0])
        return UNRECOGNISED if isinstance(data, str) else decode(data)
    if text.startswith("[{") or text == "[":
        return UNRECOGNISED
    if text[0] == "<" and (stripe := _STRIPE_REPR().match(text)):
        return decode(text[stripe.end() :])
    label = _LABEL().match(text) if "{" in text else None
    return decode(text[label.end() :]) if label and text.startswith(("{", "[{"), label.end()) else None


def _exit_code(text: str, decode: Decode) -> CallResult | None:
    ends = text if len(text) <= 400 else f"{text[:200]} {text[-200:]}"
    found = _EXIT_CODE().search(ends) if "xit" in ends or "eturn" in ends else None
    return decode({"exit_code": int(found[1]), "stderr": text}) if found else None


def _key_lines(text: str, decode: Decode) -> CallResult | None:
    """Decode the top level of a record printed as YAML."""
    if "\n" not in text or not text[0].islower() or not _KEY_LINE().match(text):
        return None
    pairs = (_KEY_LINE().fullmatch(line) for line in text.split("\n", _MAX_LINES)[:_MAX_LINES])
    fields = {pair[1]: _plain_value(pair[2] or "") for pair in pairs if pair}
    return decode(fields) if len(fields) > 1 else None


def _plain_value(text: str) -> object:
    return text.strip("'\"") if text.startswith(("'", '"')) else parse(text)


def _command_output(text: str, decode: Decode) -> CallResult | None:
    """Return a failure if multi-line output has a fatal or error line near its end, as git's does."""
    if "\n" not in text or not (found := _FATAL_LINE().search(text, max(0, len(text) - 1_000))):
        return None
    # Output that opens by reporting a write goes on to show what was written, or a linter's view of it.
    first_line = text.partition("\n")[0]
    return None if names_a_write(first_line) or is_failure(from_prose(first_line)) else errors.from_text(found[0])


_SHAPES: Final[tuple[Callable[[str, Decode], CallResult | None], ...]] = (
    _placeholder,
    _declined,
    _http_status,
    _exception_message,
    _markup,
    _traceback,
    _commit,
    sql.command_tags,
    sql.query_ok,
    _wrapped_data,
    _exit_code,
    _key_lines,
    _command_output,
)
