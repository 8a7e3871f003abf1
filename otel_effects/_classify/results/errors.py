"""Decides whether a failure proves that nothing was written (`not_done`), or leaves that in doubt (`unknown`)."""

from typing import Final

from otel_effects._classify.lexicon.words import word_set
from otel_effects._classify.results.patterns import any_of, lazy
from otel_effects._classify.results.reports import DONE, PENDING, UNRECOGNISED, excerpt
from otel_effects._model.evidence import CallResult
from otel_effects._model.vocabulary import Reason

_WINDOW: Final = 2_000
TRACEBACK: Final = "Traceback (most recent call last)"
_STATUS_IN_DOUBT: Final[dict[int, Reason]] = {
    408: "timeout",
    500: "server_error",
    502: "server_error",
    504: "server_error",
    524: "timeout",
}

STATUS_PHRASE: Final = any_of(
    "bad~request unauthori[sz]ed payment~required forbidden not~found method~not~allowed not~acceptable conflict gone "
    "request~time-?out precondition payload~too request~entity unsupported~media unprocessable locked too~many "
    "internal~server internal~error not~implemented bad~gateway service~(?:temporarily~)?unavailable "
    "gateway~time-?out client~error server~error error"
)

# Every status and phrase that leaves a write in doubt holds one of these, so most errors need none of the patterns.
_SIGNS_OF_DOUBT: Final = word_set(
    """408 50 524 time deadline respon answer reply conn pipe socket server network fetch read write encoding protocol
    eof payload cancel abort interrupt generator internal gateway"""
)

# The patterns below see lower-case words: `ReadTimeout` and `read_timeout` both arrive as `read timeout`.
_WORD_BREAK = lazy(r"(?<=[a-z])(?=[A-Z])", r"(?<=[A-Z])(?=[A-Z][a-z])", "_")
_NOT_A_QUANTITY = r"(?![\w%]|[.,-]\d)"
_STATUS = lazy(
    r"\b(?:http(?:/[\d.]{1,3})?(?: error)?|status(?: ?code)?|(?:error|response) code|responded with)"
    rf"""["']?[ :=(\[]{{1,4}}["']?([45]\d\d){_NOT_A_QUANTITY}""",
    rf"(?<![\w#$.,-])([45]\d\d)[ :(-]{{1,3}}{STATUS_PHRASE}\b(?<!not found)(?<!locked)(?<!gone)(?<!conflict)",
    r"(?:^|\b(?:error|exception|returned(?: an?)?|got(?: an?)?|received(?: an?)?|failed(?: with)?|response|code)"
    r"""["']?[ :=(\[]{1,3})([45]\d\d)"""
    r"(?=$|[:;\n)\]}]|[.,](?!\d)| [-({<]| from\b| for url| when\b| response| status| not found| conflict| [45]\d\d\b)",
)
# Failures that come before the request is sent: how the text reads, and the exception classes that prove it.
# The text is enough to report `not_done`. `@act` sends a write again only on the stricter evidence of a class.
NEVER_SENT: Final[dict[str, tuple[str, ...]]] = {
    r"connection (?:was )?refused|actively refused|econnrefused": ("ConnectionRefusedError",),
    r"connect(?:ion)? timeout error|connect time(?:d )?out|connect etimedout": ("ConnectTimeout",),
    r"pool timeout": ("PoolTimeout",),
    r"(?<!upstream )connect error|connect exception|(?:new|endpoint) connection error": ("ConnectError",),
    r"connector (?:\w{1,12} )?error|dial tcp": (),
    r"(?:failed|unable) to (?:connect|establish)|(?:could not|couldn't|cannot|can't) connect": (),
    r"name resolution|name or service not known|nodename nor servname|getaddrinfo|gaierror": ("gaierror",),
    r"unknown host|no such host|enotfound|eai again|dns (?:error|failure|lookup|resolution)": (),
    r"(?:could not|failed to|unable to) (?:resolve|translate) host": (),
    r"no route to host|network is unreachable|e(?:host|net)unreach": (),
    r"certificate verify failed|handshake (?:\w{1,12} )?(?:failed|timed out)": (),
}
_NEVER_SENT_TEXT = lazy(*NEVER_SENT, before=r"\b", after=r"\b")
_TIMED_OUT = lazy(
    r"timed[ -]?out|e(?:socket)?timedout|deadline (?:was )?exceeded|timeout (?:error|exception|expired)|read timeout",
    r"(?:did not|didn't) (?:respond|answer|reply)|no (?:response|reply) (?:from|received|within|after)",
    before=r"\b",
    after=r"\b",
)
_TIMEOUT = lazy(r"\btime-?out\b")
_SETTING_BEFORE = lazy(
    any_of("invalid unknown unsupported missing bad negative argument parameter field option property key set update")
    + r"""(?: value for)?[ :'"`]{1,3}\Z""",
    before=r"\b",
)
_SETTING_AFTER = lazy(
    r"""['"`]?(?:=|[ :]{1,2}"""
    + any_of("param\\w* value must should cannot can is has field argument option setting ms seconds secs policy not")
    + r"\b)"
)
_BAD_INPUT = lazy(r"\b(?:validation (?:errors?|exception|failed)|type error|key error|attribute error)\b")
_CONNECTION_LOST = lazy(
    r"connection (?:(?:was|has been|is|unexpectedly) ){0,2}"
    + any_of("reset aborted closed lost dropped broken terminated interrupted error"),
    r"lost (?:the )?connection|closed (?:the )?connection|broken pipe|econnreset|econnaborted|epipe|socket hang up",
    r"(?:server|remote|peer|client) disconnected|server has gone away|network error|fetch failed|socket closed",
    r"incomplete read|chunked encoding error|(?:remote|urllib3\.exceptions\.) ?protocol error|eof occurred",
    r"(?:httpx|httpcore)\. ?(?:read|write) error|^(?:read|write) error(?=:|$)|client payload error|empty reply from",
    before=r"\b",
    after=r"\b",
)
_CANCELLED = lazy(
    r"cancell?ed error|cancellation (?:error|exception)|(?:task|operation) cancell?ed exception|abort error",
    r"keyboard interrupt|generator exit|^cancell?ed(?=$|[:.])|code(?:\.| = )cancell?ed",
    r"(?:span|context|operation|request|call|execution|rpc|stream) (?:was )?(?:cancell?ed|aborted)(?! by)",
    before=r"\b",
    after=r"\b",
)
_SERVER_ERROR = lazy(r"\b(?:internal (?:server|service|error|failure)|bad gateway|gateway time-?out|server error)\b")
_UNAVAILABLE = lazy(r"\bservice (?:temporarily )?unavailable\b")


def from_status(code: int, detail: str = "") -> CallResult:
    """What an HTTP status alone says of a write."""
    if 400 <= code <= 599:
        return with_reason(_STATUS_IN_DOUBT.get(code, "error"), f"HTTP {code:d} {detail}")
    if code == 202:
        return PENDING
    # A 207 holds a status for each item. A redirect may lead to the new resource, or to a login page.
    return DONE if 200 <= code <= 299 and code != 207 else UNRECOGNISED


def from_text(text: str) -> CallResult:
    """The report of a call that is known to have failed with this text: an exception's type, message or status."""
    text = _without_frames(text)
    lowered = text[:_WINDOW].lower()
    may_be_in_doubt = any(sign in lowered for sign in _SIGNS_OF_DOUBT)
    return with_reason((may_be_in_doubt and reason_in(text)) or "error", text)


def with_reason(reason: Reason, text: str) -> CallResult:
    return CallResult("not_done" if reason == "error" else "unknown", reason, excerpt(text))


def reason_in(text: str) -> Reason | None:
    """Return "error" if the text proves that nothing was written, else the cause of doubt that it names, or None."""
    words = _WORD_BREAK().sub(" ", text[:_WINDOW]).lower().strip()
    if status := _STATUS().search(words):
        return _STATUS_IN_DOUBT.get(int(status[status.lastindex or 0]), "error")
    if _NEVER_SENT_TEXT().search(words) or _UNAVAILABLE().search(words):
        return "error"
    if _SERVER_ERROR().search(words):
        return "server_error"
    # A validation message quotes the caller's input, which may hold any word.
    if bad_input := _BAD_INPUT().search(words):
        return "connection" if words.startswith(": fetch failed", bad_input.end()) else "error"
    if _TIMED_OUT().search(words) or _names_a_timeout(words):
        return "timeout"
    if _CONNECTION_LOST().search(words):
        return "connection"
    return "cancelled" if _CANCELLED().search(words) else None


def _names_a_timeout(words: str) -> bool:
    """Whether "timeout" appears as an event, and not as the name of a setting."""
    return any(
        not _SETTING_BEFORE().search(words, max(0, found.start() - 30), found.start())
        and not _SETTING_AFTER().match(words, found.end())
        for found in _TIMEOUT().finditer(words)
    )


def _without_frames(text: str) -> str:
    """Reduce a traceback to its exception lines, last first. Source lines would mislead with words like `timeout`."""
    if len(text) > 8 * _WINDOW:
        text = text[: 4 * _WINDOW] + "\n " + text[-4 * _WINDOW :]
    summary, traceback, frames = text.partition(TRACEBACK)
    if not traceback:
        return text.partition("\n    at ")[0]
    skipped = (" ", "\t", ":", TRACEBACK, "During handling of", "The above exception")
    raised = [line for line in frames.splitlines() if line and not line.startswith(skipped)]
    return "\n".join([summary, *reversed(raised)]).strip() or traceback
