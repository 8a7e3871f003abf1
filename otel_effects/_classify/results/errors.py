"""Decides whether a failure proves that nothing was written (`not_done`), or leaves that in doubt (`unknown`)."""

from typing import Final

from otel_effects._classify.lexicon.words import word_set
from otel_effects._classify.patterns import any_of, lazy
from otel_effects._classify.results.declines import is_declined
from otel_effects._classify.results.foreign_phrases import phrases_of
from otel_effects._classify.results.reports import DONE, PENDING, UNRECOGNISED, declined, excerpt
from otel_effects._model.evidence import CallResult
from otel_effects._model.vocabulary import Reason

_WINDOW: Final = 2_000
TRACEBACK: Final = "Traceback (most recent call last)"
_STATUS_IN_DOUBT: Final[dict[int, Reason]] = {
    408: "timeout",
    500: "server_error",
    502: "server_error",
    504: "server_error",
    520: "server_error",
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
    """408 50 52 time deadline respon answer reply conn pipe socket server network fetch read write encoding protocol
    eof payload cancel abort interrupt generator intern gateway json pars token output structured closed reset
    tiempo tempo verbind"""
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
    r"other side closed|und err socket|failed to respond|no http response exception|eof detected",
    r"(?:^|(?<=: ))(?:unexpected )?eof$",
    before=r"\b",
    after=r"\b",
)
_CANCELLED = lazy(
    r"cancell?ed error|cancellation (?:error|exception)|(?:task|operation) cancell?ed exception|abort error",
    r"keyboard interrupt|generator exit|^cancell?ed(?=$|[:.])|code(?:\.| = )cancell?ed",
    r"(?:span|context|operation|request|call|execution|rpc|stream) (?:was )?(?:cancell?ed|aborted)(?! by)",
    r"interrupted (?:by (?:the )?user|before a result)",
    before=r"\b",
    after=r"\b",
)
_SERVER_ERROR = lazy(r"\b(?:internal (?:server|service|error|failure)|bad gateway|gateway time-?out|server error)\b")
# Envoy answers 503 both when it could not connect and when the service hung up on a request that it had received.
_RESET_UPSTREAM = lazy(r"(?i)reset reason: (?:connection termination|(?:remote|local) reset|protocol error)")
# The call returned, and what it returned could not be read.
_BAD_ANSWER = lazy(
    any_of("parse parsing decode decoding deseriali[sz]e deseriali[sz]ing unmarshal") + r" (?:\w{1,12} ){0,3}response",
    r"(?:invalid|malformed|non-json) (?:json )?response|response (?:body )?(?:is|was) not (?:valid )?json",
    r"(?:response|output) validation (?:error|failed)|(?:invalid|not return) structured content",
    before=r"\b",
)
# How parsers of JSON fail on an empty body or a web page. The text seldom says what they were reading.
_NOT_JSON = lazy(
    r"unexpected end of json|expecting value: line 1 column 1\b|eof while parsing a value at line 1 column 0",
    r"(?:unexpected token|invalid character) '?<",
)
_OF_THE_INPUT = lazy(r"\b(?:arguments?|args|param\w*|(?<!json )input|input for|request body|file|config|32700|32602)\b")
_SUCCESS_STATUS = lazy(
    r"\b(?:http(?:/[\d.]{1,3})?|status(?:[ _]?code)?|response(?: code)?|returned|got|received)"
    rf"[ :=(\[]{{1,3}}(20[0-4]){_NOT_A_QUANTITY}(?! [a-z]{{2,20}}s\b)",
    r"\b(20[0-4]) (?:ok|created|accepted|no content)\b",
)
_OTHER_NEWS = lazy(r"\b[345]\d\d\b|\{|\bfalse\b|\b(?:expected|wanted) [^.,;]{0,20}20\d\b(?![^.]{0,40}\b20\d\b)")
_ABOUT_THE_FORM = lazy(
    r"\b(?:(?:un)?expected (?:http |response )?(?:status|20\d|end of json)|empty|no (?:body|content))"
)
_FOREIGN_REASONS: Final[tuple[Reason, ...]] = ("timeout", "connection", "server_error")
_FOREIGN_DOUBT: Final = {reason: lazy(*phrases_of(reason)) for reason in _FOREIGN_REASONS}
_UNAVAILABLE = lazy(r"\bservice (?:temporarily )?unavailable\b")


def says_never_sent(text: str) -> bool:
    return _NEVER_SENT_TEXT().search(text[:_WINDOW].lower()) is not None


def from_status(code: int, detail: str = "") -> CallResult:
    """What an HTTP status says of a write. `detail` is the body or the message that came with it."""
    if code == 503 and _RESET_UPSTREAM().search(detail, 0, _WINDOW):
        return with_reason("connection", f"HTTP 503 {detail}")
    if 400 <= code <= 599:
        return with_reason(_STATUS_IN_DOUBT.get(code, "error"), f"HTTP {code:d} {detail}")
    if code == 202:
        return PENDING
    # A 207 holds a status for each item. A redirect may lead to the new resource, or to a login page.
    return DONE if 200 <= code <= 299 and code != 207 else UNRECOGNISED


def from_text(text: str) -> CallResult:
    """The report of a call that is known to have failed with this text: an exception's type, message or status."""
    text = _without_frames(text)
    if report := declined_in(text):
        return report
    if is_about_a_success(text):
        return UNRECOGNISED
    lowered = text[:_WINDOW].lower()
    may_be_in_doubt = not lowered.isascii() or any(sign in lowered for sign in _SIGNS_OF_DOUBT)
    return with_reason((may_be_in_doubt and reason_in(text)) or "error", text)


def declined_in(error: str) -> CallResult | None:
    return declined(error) if is_declined(error, has_failed=True) else None


def is_about_a_success(error: str) -> bool:
    """Whether a client took a 2xx for a failure, as one does that expects a body with a 204."""
    error = error[:_WINDOW].lower()
    status = _SUCCESS_STATUS().search(error.partition("\n")[0]) if "20" in error else None
    if status is None or _OTHER_NEWS().search(error):
        return False
    # Many services send their errors with a 200.
    return status[status.lastindex or 0] != "200" or _ABOUT_THE_FORM().search(error) is not None


def with_reason(reason: Reason, text: str) -> CallResult:
    return CallResult("not_done" if reason in ("error", "declined") else "unknown", reason, excerpt(text))


def reason_in(text: str) -> Reason | None:
    """Return "error" if the text proves that nothing was written, else the cause of doubt that it names, or None."""
    words = _WORD_BREAK().sub(" ", text[:_WINDOW]).lower().strip()
    if _RESET_UPSTREAM().search(words):
        return "connection"
    if status := _STATUS().search(words):
        return _STATUS_IN_DOUBT.get(int(status[status.lastindex or 0]), "error")
    if _NEVER_SENT_TEXT().search(words) or _UNAVAILABLE().search(words):
        return "error"
    if _SERVER_ERROR().search(words):
        return "server_error"
    # Further down, the same words are a log line of whatever the tool ran.
    headline = words.partition("\n")[0]
    if _BAD_ANSWER().search(headline):
        return "other"
    # A validation message quotes the caller's input, which may hold any word.
    if bad_input := _BAD_INPUT().search(words):
        return "connection" if words.startswith(": fetch failed", bad_input.end()) else "error"
    if _TIMED_OUT().search(words) or _names_a_timeout(words):
        return "timeout"
    if _CONNECTION_LOST().search(words):
        return "connection"
    if _CANCELLED().search(words):
        return "cancelled"
    if _NOT_JSON().search(headline) and not _OF_THE_INPUT().search(words):
        return "other"
    return next((reason for reason, phrases in _FOREIGN_DOUBT.items() if phrases().search(words)), None)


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
