"""Reads HTTP requests, by their method, path and body. A `Step` keeps no host, header or credential."""

from collections.abc import Mapping
from typing import Any, Final, NamedTuple
from urllib.parse import unquote, unquote_plus

from otel_effects._classify.content import loaded
from otel_effects._classify.inputs.graphql import steps_of_graphql
from otel_effects._classify.inputs.limits import MAX_LENGTH, MAX_STEPS
from otel_effects._classify.inputs.procedures import plain_arguments, write_named
from otel_effects._classify.inputs.sql import steps_of_sql
from otel_effects._classify.lexicon import verbs
from otel_effects._classify.lexicon.words import Words, name_words, singular, word_set, words_after_namespace
from otel_effects._classify.patterns import lazy
from otel_effects._classify.tools import tool_profile
from otel_effects._classify.tools.guess import READS, WRITES
from otel_effects._model.evidence import Step
from otel_effects._model.vocabulary import Purpose

ASKS_A_MODEL: Final = Step("read", "ask_model", "it asks a model")
_SIGNS_IN: Final = Step("read", "get_token", "it signs in")
_UNSURE: Final = Step("opaque", "call_api", "its request may or may not write")
_POSTS: Final = "it sends a POST request"

_MAX_SEGMENTS: Final = 12
_MAX_ID: Final = 40
_MAX_PAIRS: Final = 30

METHODS: Final = word_set("GET HEAD OPTIONS POST PUT PATCH DELETE")
_SAFE_METHODS: Final = word_set("GET HEAD OPTIONS TRACE QUERY SEARCH PROPFIND REPORT")
# Each other method's verb, and whether a repeat is harmless.
_CHANGES: Final = {"PUT": ("update", True), "PATCH": ("update", None), "DELETE": ("delete", True)}
# Parameters that name the act, and those that hold a statement.
_ACTION_KEYS: Final = ("action", "Action", "_method", "method", "op", "cmd", "command", "do")
_STATEMENT_KEYS: Final = ("query", "sql", "statement", "q")
# In a query string these are credentials, though in a body they name things.
_SECRET_PARAMETERS: Final = word_set("key code sig auth sas appid pass session sid hash")
# Endpoints that run whatever they are sent.
_RUNNERS: Final = word_set("graphql gql query sql statements cypher rpc jsonrpc mcp exec execute eval invoke batch")
# Endpoints that are a model's if the body has a model and a prompt.
_PROMPT_PATHS: Final = word_set("messages responses chat generate")
_ACTS: Final = WRITES | READS | verbs.VAGUE_VERBS | _RUNNERS
# A POST to one of these looks. Other words of looking also name what a POST makes or marks: `/quote`, `/read`.
_SEARCHES: Final = (verbs.READ_VERBS - word_set("estimate recall read show see identify")) | word_set(
    "search msearch mget query count filter aggregate validate"
)

_URL = lazy(r"(?s)(?:(?:[\w+.-]{1,20}:)?//)?(?:[^/?#]*@)?([^/?#]*)([^?#]*)\??([^#]*)")
_PREFIX = lazy(r"(?i)apis?|rest|v\d[\w.]{0,12}|[\d.]{1,5}")
_FORMAT = lazy(r"\.(?:json|xml|php|aspx?|cgi|do)$")
_WORDS = lazy(r"_?[A-Za-z][A-Za-z_.-]{0,39}")
_CUSTOM_METHOD = lazy(r":(?=[a-z][A-Za-z]{2,40}$)")
_PAGE = lazy(r"\b(?:docs?|documentation|wiki|blog|help|reference|methods|questions|developers?|blob)\b|\.html?$")
_WEBHOOK = lazy(r"^hooks?\.|hook(?:b2|s)?/(?:[^/]{1,40}/)?[\w-]{16}")
_SIGN_IN = lazy(
    r"/(?:log_?in|sign[_-]?in|authenticate|auth|oauth2?|(?:auth|token)/(?:refresh|sessions?|tokens))$",
    r"(?:^|/api|/v[\d.]{1,5}|auth2?|connect|/login|/identity)/(?:access_?)?token$",
)
_MODEL_PATH = lazy(
    r"/(?:v\d\w{0,8}|chat|api|deployments/[^/]{1,64})/(?:completions|embeddings|embed|moderations|rerank)$",
    r":(?:(?:stream)?generatecontent|embedcontent|counttokens|predict)$|/count_tokens$",
    r"/model/[^/]{1,200}/(?:invoke|converse)[\w-]{0,30}$",
    r"^api\.(?:anthropic|openai)\.com/v1/(?:messages|responses)$",
)


class _Path(NamedTuple):
    """The segments that name things or acts, and the ids among them as arguments."""

    names: list[str]
    ids: dict[str, str]
    ends_in_id: bool

    @property
    def last(self) -> str:
        return self.names[-1] if self.names else ""


class _Address(NamedTuple):
    host: str
    route: str
    # The host and the route together, in lower case.
    place: str
    path: _Path
    # The query string, less its credentials.
    parameters: dict[str, str]
    is_webhook: bool


def steps_of_request(method: str, url: str, body: object = None) -> list[Step]:
    """The steps of one request. `body` is text, parsed JSON, or None if there is none or it is not known."""
    method, address = method[:20].strip().upper(), _address(url)
    path, parameters = address.path, address.parameters
    if method in _SAFE_METHODS:
        return _get(path, address.place, parameters)
    data = (loaded(body, MAX_LENGTH) or _form(body) or body) if isinstance(body, str) else body
    fields = data if isinstance(data, Mapping) else {}
    arguments = plain_arguments(parameters) | plain_arguments(fields) | path.ids
    if method == "POST" and (override := arguments.pop("_method", "").upper()) in _CHANGES:
        method = override
    if method != "POST":
        return [_change(method, path, arguments) if method in _CHANGES else _UNSURE]
    if isinstance(data, list) and data and _takes_anything(path):
        return _by_batch(path, data)
    if steps := _by_body(path, {**parameters, **fields} if fields or not data else data):
        return steps
    known = _post_to_known_endpoint(address, fields)
    return [known or _post(path, arguments, has_fields=bool(fields), has_host="." in address.host)]


def _address(url: str) -> _Address:
    parts = _URL().match(url[:MAX_LENGTH].strip())
    host, route, query = parts.groups() if parts else ("", "", "")
    route = route[:1000].rstrip("/")
    if not any(sign in host for sign in ".:$") and "//" not in url[:30]:  # a relative path: `tickets/7`
        host, route = "", f"/{host[:200]}{route}" if host else route
    place = f"{host[-200:]}{route}".lower()
    is_webhook = "hook" in place and bool(_WEBHOOK().search(place))
    path = _path("/webhook" if is_webhook else route)  # a webhook's path is its credential
    parameters = {key: value for key, value in _form(query).items() if key.lower() not in _SECRET_PARAMETERS}
    return _Address(host, route, place, path, parameters, is_webhook)


def _form(text: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in text[:MAX_LENGTH].split("&", _MAX_PAIRS))
    return {key: unquote_plus(value) for key, sign, value in pairs if sign and _WORDS().fullmatch(key)}


def _path(route: str) -> _Path:
    names: list[str] = []
    ids: list[tuple[str, str]] = []
    ends_in_id = False
    for segment in _CUSTOM_METHOD().sub("/", _FORMAT().sub("", route)).split("/")[-_MAX_SEGMENTS:]:
        if not segment or ((not names or segment[0] == "v") and _PREFIX().fullmatch(segment)):
            continue
        # A word after a collection is a member of it, as in `/users/ada`, unless it is an act or a collection too.
        is_member = bool(names) and not ends_in_id and _is_plural(names[-1]) and not _is_plural(segment)
        if _WORDS().fullmatch(segment) and not (is_member and not _has_verb(segment)):
            names.append(segment)
            ends_in_id = False
        elif names:
            ends_in_id = True
            if len(segment) <= _MAX_ID and segment[0] not in "${:" and plain_arguments({names[-1]: segment}):
                ids.append((names[-1], unquote(segment)))
    own = names[-2:-1] if not ends_in_id and names and _has_verb(names[-1]) else names[-1:]
    return _Path(names, _as_arguments(ids, own), ends_in_id)


def _as_arguments(ids: list[tuple[str, str]], own: list[str]) -> dict[str, str]:
    """Name each id for its collection. That of the thing acted on is plain `id`, so that a read has the same target."""
    return {"id" if name in own else _name(singular(name), "id"): value for name, value in ids}


def _is_plural(segment: str) -> bool:
    return singular(segment) != segment and segment.islower()


def _has_verb(segment: str) -> bool:
    words = words_after_namespace(segment)
    return not _ACTS.isdisjoint(words[:1])


def _is_method(segment: str) -> bool:
    """Whether it is spelt as a procedure is, and no collection: `chat.postMessage`, `sendMessage`."""
    return "." in segment or not segment[1:].islower()


def _is_act(path: _Path) -> bool:
    if path.ends_in_id and path.last not in verbs.WRITE_VERBS:
        return False
    if _is_method(path.last):
        return tool_profile(path.last).purpose == "write"
    first = "".join(name_words(path.last)[:1])
    # `/payment_intents` and `/merge_requests` are collections, and `/delete_users` is not.
    return first in verbs.WRITE_VERBS or (not _is_plural(path.last) and (first in WRITES or first in verbs.VAGUE_VERBS))


def _takes_anything(path: _Path) -> bool:
    return not path.names or path.last.lower().lstrip("_") in _RUNNERS or "graphql" in path.names


def _name(*parts: str) -> str:
    return "_".join(word for part in parts for word in name_words(part or "resource"))


def _act(path: _Path, why: str, arguments: dict[str, str]) -> Step:
    has_object = len(name_words(path.last)) > 1
    return write_named(path.last if has_object else " ".join(reversed(path.names[-2:])), why, arguments)


def _get(path: _Path, place: str, parameters: dict[str, str]) -> list[Step]:
    arguments = plain_arguments(parameters) | path.ids
    why = "its address names an act"
    if _takes_anything(path) and (steps := _by_statement(parameters)):
        return steps
    for key in _ACTION_KEYS:
        if key in parameters and tool_profile(parameters[key]).purpose == "write":
            # On a collection it may be a filter: `/events?action=delete`.
            is_filter = _is_plural(path.last) and not path.ends_in_id and "id" not in parameters
            return [_UNSURE if is_filter else write_named(f"{parameters[key]} {path.last}", why, arguments)]
    if _is_act(path) and tool_profile(path.last).purpose == "write" and not _PAGE().search(place):
        # `/orders/9/cancel` may act or show a form, and `/orders/9/refund` may show a refund.
        is_call = _is_method(path.last) or "_" in path.last
        has_object = len(words_after_namespace(path.last)) > 1
        return [_act(path, why, arguments) if is_call and (has_object or "/api/" in place) else _UNSURE]
    if ("trigger" in path.names or not verbs.WRITE_VERBS.isdisjoint(path.names)) and not _PAGE().search(place):
        return [_UNSURE]
    return [Step("read", _name("get", path.last), "it sends a request that only reads", arguments or None)]


def _change(method: str, path: _Path, arguments: dict[str, str]) -> Step:
    verb, idempotent = _CHANGES[method]
    why = f"it sends a {method} request"
    if method != "DELETE" and len(path.names) > 1 and _is_act(path):
        return _act(path, why, arguments)
    return Step("write", _name(verb, path.last), why, arguments or None, idempotent)


def _by_batch(path: _Path, bodies: list[object]) -> list[Step]:
    steps = [step for body in bodies[:MAX_STEPS] for step in _by_body(path, body) or [_UNSURE]]
    return steps[:MAX_STEPS] + [_UNSURE] * (max(len(bodies), len(steps)) > MAX_STEPS)


def _by_statement(fields: Mapping[str, Any]) -> list[Step]:
    for key in _STATEMENT_KEYS:
        if isinstance(text := fields.get(key), str):
            variables = loaded(fields.get("variables"), MAX_LENGTH)
            return steps_of_graphql(text, variables, fields.get("operationName")) or steps_of_sql(text)
    return []


def _by_body(path: _Path, data: object) -> list[Step]:
    """The steps of a body that names the act itself. Elsewhere it is content: `POST /saved_queries` runs no query."""
    fields = data if isinstance(data, Mapping) else {"query": data}
    if not (_takes_anything(path) or "jsonrpc" in fields):
        return []
    name = next((text for text in map(fields.get, _ACTION_KEYS) if isinstance(text, str)), None)
    if (steps := _by_statement(fields)) or name is None:
        return steps
    given = fields.get("params", fields)
    if name == "tools/call" and isinstance(given, Mapping):
        name, given = plain_arguments(given, 0).get("name", ""), given.get("arguments")
    arguments = plain_arguments(given) if isinstance(given, Mapping) else {}
    purpose = tool_profile(name).purpose
    if purpose == "write":
        return [write_named(name, "it calls a procedure whose name writes", arguments)]
    return [_looks(name, "", arguments) if purpose == "read" else _UNSURE]


def _looks(name: str, parent: str, arguments: dict[str, str]) -> Step:
    words = name_words(f"{parent} {name}")
    verb = next((word for word in words if word in READS), "get")
    name = "_".join([verb, *(word for word in words if word != verb)])
    return Step("read", name, "it posts a search or a look-up", arguments or None)


def _is_look_up(path: _Path, words: Words, purpose: Purpose) -> bool:
    if "." in path.last:  # `users.info`, `search.messages`
        return path.last.startswith("search.") or (purpose == "read" and words[-1] not in ("read", "track"))
    if _is_method(path.last):  # `batchGet`, `listUsers`
        return purpose == "read" and (words[0] == "list" or not _SEARCHES.isdisjoint(words))
    if words == ("list",):
        return len(path.names) > 1 and not path.ids
    return words[0] in _SEARCHES and (len(words) == 1 or words[0] in verbs.READ_VERBS)


def _post_to_known_endpoint(address: _Address, fields: Mapping[str, Any]) -> Step | None:
    """The step of a POST to a webhook, a model or a sign-in, whose path would mislead. None for any other."""
    path = address.path
    if address.is_webhook:
        return Step("write", "send_message", "it posts to a webhook", plain_arguments(fields) or None, False)
    is_prompt = "model" in fields and not {"messages", "prompt", "input"}.isdisjoint(fields)
    if _MODEL_PATH().search(address.place) or (is_prompt and path.last in _PROMPT_PATHS):
        return ASKS_A_MODEL
    if _SIGN_IN().search(address.route.lower()) or "grant_type" in fields:
        return _SIGNS_IN
    if [singular(name) for name in path.names] == ["session"] and not path.ends_in_id:
        return _SIGNS_IN if "password" in fields else _UNSURE
    return None


def _post(path: _Path, arguments: dict[str, str], *, has_fields: bool, has_host: bool) -> Step:
    words = words_after_namespace(path.last)
    if not words:
        return Step("write", "post_data", _POSTS, arguments or None) if has_host and has_fields else _UNSURE
    # A body that is known, and holds no statement, is a filter: `/databases/7/query`.
    is_filter = words == ("query",) and has_fields and arguments.keys().isdisjoint(_STATEMENT_KEYS)
    if _takes_anything(path) and not is_filter:
        return _UNSURE
    purpose = tool_profile(path.last).purpose
    if not path.ends_in_id and purpose != "write":
        if _is_look_up(path, words, purpose):
            return _looks(path.last, "".join(path.names[-2:-1]), arguments)
        if (purpose == "read" and not READS.isdisjoint(words)) or words == ("test",):
            return _UNSURE
    return _post_that_writes(path, purpose, arguments)


def _post_that_writes(path: _Path, purpose: Purpose, arguments: dict[str, str]) -> Step:
    """Tell a procedure from an update and a creation. `purpose` is what the path's last name would be as a tool's."""
    is_collection = _is_plural(path.last)
    is_procedure = not (path.ends_in_id or is_collection) and ("." in path.last or purpose == "write")
    if is_procedure or _is_act(path):
        return _act(path, _POSTS, arguments)
    if "rpc" in path.names or not _SEARCHES.isdisjoint(path.names):  # `/rpc/top_customers`, `/search/jql`
        return _UNSURE
    if path.ends_in_id or (path.ids and purpose == "read" and not is_collection):  # `/tickets/7/status`
        return Step("write", _name("update", path.last), _POSTS, arguments or None)
    name = _name("create", path.last)
    adds = is_collection and not tool_profile(name).adds_harmlessly
    return Step("write", name, _POSTS, arguments or None, False if adds else None)
