"""Reads the endpoints of an OpenAPI 3 or Swagger 2 document."""

from __future__ import annotations

import json
import re
import tempfile
import urllib.request
from collections.abc import Iterator, Mapping
from http.client import HTTPException
from typing import Any, NamedTuple

import yaml

from otel_effects._classify.lexicon.words import split_words, word_set
from otel_effects._commands.init.endpoints import PARAMETER, Endpoint, variable_name
from otel_effects._commands.init.shapes import Shape, listed, resolved
from otel_effects._common.errors import InputError
from otel_effects._common.files import read_text, shown
from otel_effects._common.terminal import printable

_MAX_JSON_CHARACTERS = 64 * 2**20
_MAX_YAML_CHARACTERS = 16 * 2**20
_MAX_YAML_DEPTH = 200
_FETCH_SECONDS = 30
_METHODS = ("get", "post", "put", "patch", "delete")
_NOT_IN_NAMES = word_set("api rest openapi swagger fastapi official the service spec")


class Api(NamedTuple):
    endpoints: list[Endpoint]
    # Each variable that the endpoints use, and what to set it to.
    variables: dict[str, str]
    has_security: bool


def read_api(source: str, taken: set[str]) -> Api:
    """`taken` has the prefixes of other documents' variables, and gains this one's."""
    document, name = _load(source)
    if not isinstance(document, Mapping) or not ("openapi" in document or "swagger" in document):
        raise InputError(f"{name}: it is no OpenAPI document, since it has no openapi or swagger key")
    reader = _Reader(document, taken)
    endpoints = list(reader.endpoints())
    return Api(endpoints, reader.variables, any(each.headers or each.query_keys for each in endpoints))


def _load(source: str) -> tuple[object, str]:
    is_url = source.startswith(("http://", "https://"))
    name = "--openapi" if is_url else shown(source)  # a URL may hold a key
    text = _fetch(source) if is_url else read_text(source, _MAX_JSON_CHARACTERS)
    if text.lstrip().startswith("<"):
        raise InputError(f"{name}: it is a web page; give the document itself, such as /openapi.json")
    try:
        if text.lstrip().startswith("{"):
            return json.loads(text, strict=False), name
        if len(text) > _MAX_YAML_CHARACTERS:
            raise InputError(f"{name}: it is over {_MAX_YAML_CHARACTERS >> 20} MiB of YAML; give it as JSON")
        return _load_yaml(text), name
    except RecursionError:
        raise InputError(f"{name}: it is nested too deeply") from None
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{name}: it is not valid JSON or YAML: {printable(str(error), 300)}") from None


def _load_yaml(text: str) -> object:
    loader, depth = getattr(yaml, "CSafeLoader", yaml.SafeLoader), 0
    # The C loader would overflow the stack, which no handler can catch.
    for event in yaml.parse(text, loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_YAML_DEPTH:
            raise RecursionError
    return yaml.load(text, loader)


def _fetch(url: str) -> str:
    try:
        with urllib.request.urlopen(url, timeout=_FETCH_SECONDS) as response, tempfile.TemporaryDirectory() as folder:
            with open(f"{folder}/document", "wb") as copy:
                copy.write(response.read(_MAX_JSON_CHARACTERS + 1))
            return read_text(copy.name, _MAX_JSON_CHARACTERS)
    except (OSError, ValueError, HTTPException) as error:
        cause = getattr(error, "reason", type(error).__name__)
        raise InputError(f"--openapi: it cannot be fetched ({cause}); save it, and give the file") from None


class _Reader:
    def __init__(self, document: Mapping[str, Any], taken: set[str]) -> None:
        self._document = document
        title = str(self._table(document.get("info")).get("title") or "")
        words = [word for word in re.findall(r"\b[a-z]{2,}\b", title.lower()) if word not in _NOT_IN_NAMES]
        self._prefix = variable_name(*words[:2]) or "API"
        while self._prefix in taken:
            self._prefix += "_2"
        taken.add(self._prefix)
        self.variables: dict[str, str] = {}

    def _table(self, node: object) -> Mapping[str, Any]:
        return resolved(node, self._document)

    def endpoints(self) -> Iterator[Endpoint]:
        for path, item in self._table(self._document.get("paths")).items():
            item = self._table(item)
            for method in _METHODS if str(path).startswith("/") else ():
                if operation := self._table(item.get(method)):
                    yield self._endpoint(method, path, item, operation)

    def _endpoint(self, method: str, path: str, item: Mapping[str, Any], operation: Mapping[str, Any]) -> Endpoint:
        given = map(self._table, listed(item.get("parameters")) + listed(operation.get("parameters")))
        parameters = {(str(each.get("in")), str(each.get("name"))): each for each in given}

        def at(place: str) -> dict[str, Mapping[str, Any]]:
            return {name: each for (where, name), each in parameters.items() if where == place}

        # Swagger 2 has the body and its form fields among the parameters.
        body = self._json_in(operation.get("requestBody")) or next((p.get("schema") for p in at("body").values()), None)
        query = {name: Shape(each.get("schema", each), self._document) for name, each in at("query").items()}
        headers, query_keys = self._access(operation, at("header")) if method == "get" else ({}, [])
        return Endpoint(
            _tool_name(operation.get("operationId"), method, path),
            method.upper(),
            path,
            self._base(operation.get("servers") or item.get("servers")) if method == "get" else "",
            query,
            tuple(name for name, each in at("query").items() if each.get("required")),
            Shape(body or {"properties": at("formData")}, self._document),
            self._answer(operation),
            headers,
            tuple(query_keys),
        )

    def _json_in(self, holder: object) -> object:
        """The schema of a request's or a response's content, by preference of its JSON."""
        content = self._table(self._table(holder).get("content"))
        kinds = sorted(map(str, content), key=lambda kind: (kind != "application/json", "json" not in kind))
        return self._table(content.get(kinds[0])).get("schema") if kinds else None

    def _answer(self, operation: Mapping[str, Any]) -> Shape | None:
        responses = {str(code): self._table(each) for code, each in self._table(operation.get("responses")).items()}
        code = min((code for code in responses if code.startswith("2")), default=None)
        response = responses.get(code or "", {})
        kinds = [str(kind) for kind in self._table(response.get("content"))]
        if code == "204" or (kinds and not any("json" in kind or kind == "*/*" for kind in kinds)):
            return None
        return Shape(self._json_in(response) or response.get("schema") or {}, self._document)

    def _base(self, own_servers: object) -> str:
        document, name = self._document, f"{self._prefix}_URL"
        servers = [str(self._table(each).get("url", "")) for each in listed(own_servers or document.get("servers"))]
        if own_servers and own_servers != document.get("servers") and servers:
            name = f"{self._prefix}_{variable_name(servers[0].partition('//')[2].partition('.')[0]) or 'OTHER'}_URL"
        host = f"https://{document['host']}" if "host" in document else ""
        server = servers[0] if servers else f"{host}{document.get('basePath', '')}"
        is_relative = "//" not in server
        self.variables[name] = "the service's base URL" + (", with no path" if is_relative else f", such as {server}")
        prefix = server.strip("/.") if is_relative and "{" not in server else ""
        return f"${{{name}}}" + (f"/{prefix}" if prefix else "")

    def _access(self, operation: Mapping[str, Any], wanted: Mapping[str, Any]) -> tuple[dict[str, str], list[str]]:
        """The headers and query pairs for the first way of being let in, and for any other required header."""
        document, headers, query = self._document, dict[str, str](), list[str]()
        schemes = self._table(self._table(document.get("components")).get("securitySchemes"))
        schemes = schemes or self._table(document.get("securityDefinitions"))
        ways = map(self._table, listed(operation.get("security", document.get("security"))))
        for at, key in enumerate(next(filter(None, ways), {})):
            scheme = self._table(schemes.get(key))
            name, place = str(scheme.get("name")), scheme.get("in")
            token = self._variable(str(key) if at else "token", "a credential that may read the records")
            if scheme.get("type") != "apiKey":
                is_basic = "basic" in (scheme.get("type"), str(scheme.get("scheme")).lower())
                headers["Authorization"] = f"{'Basic' if is_basic else 'Bearer'} {token}"
            elif place == "query":
                query.append(f"{name}={token}")
            else:
                headers |= {"Cookie": f"{name}={token}"} if place == "cookie" else {name: token}
        for name, parameter in wanted.items():
            if name.lower() == "authorization" and not headers:
                headers["Authorization"] = f"Bearer {self._variable('token', 'a credential that may read the records')}"
            elif parameter.get("required") and name.lower() not in (*map(str.lower, headers), "accept"):
                headers[name] = self._variable(name, f"the header {name}")
        return headers, query

    def _variable(self, suffix: str, meaning: str) -> str:
        name = variable_name(self._prefix, suffix)
        self.variables.setdefault(name, meaning)
        return f"${{{name}}}"


def _tool_name(operation_id: object, method: str, path: str) -> str:
    """The name that a tool for this operation is likely to have."""
    if not isinstance(operation_id, str) or not operation_id:
        verb = {"post": "create", "put": "update", "patch": "update"}.get(method, method)
        return "_".join([verb, *split_words(PARAMETER.sub("", path))])
    # FastAPI adds the path and the method to the function's name.
    own = operation_id.removesuffix(re.sub(r"\W", "_", path) + f"_{method}") or operation_id
    return re.sub(r"[^\w.-]+", "_", own)
