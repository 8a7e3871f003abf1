"""Reads the endpoints of an OpenAPI 3 or Swagger 2 document."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from otel_effects._classify.lexicon.words import split_words
from otel_effects._commands.init.access import Access, Parameters, Table
from otel_effects._commands.init.documents import load_document
from otel_effects._commands.init.endpoints import PARAMETER, Endpoint
from otel_effects._commands.init.shapes import Shape, listed, resolved, steps_of
from otel_effects._common.errors import InputError

_METHODS = ("get", "post", "put", "patch", "delete")
# A probe asks for the first, and the others include it.
_PLAIN_JSON = ("application/json", "application/*", "*/*")
_OTHER_JSON = re.compile(r"[\w.-]+/(?:[\w.+-]+[+.-])?json", re.ASCII)
# Only what a placeholder can name.
_FIELD_OF_ANSWER = re.compile(r"\$response\.body#(?:/[\w-]+)+")
_ACCEPTED = (
    "It answers 202, so it may land later, and an id in its answer may be a job's. Check that, and set deadline."
)


class Api(NamedTuple):
    endpoints: list[Endpoint]
    # Each variable that the endpoints use, and what to set it to.
    variables: dict[str, str]
    has_security: bool
    # Those whose `$ref` leads out of the document.
    unread_paths: list[str]


def read_api(source: str, taken: set[str]) -> Api:
    """`taken` has the prefixes of other documents' variables, and gains this one's."""
    document, name = load_document(source)
    if not isinstance(document, Mapping) or not ("openapi" in document or "swagger" in document):
        raise InputError(f"{name}: it is no OpenAPI document, since it has no openapi or swagger key")
    access = Access(document, taken)
    reader = _Reader(document, access)
    endpoints = list(reader.endpoints())
    has_security = any(each.headers.keys() - {"Accept"} or each.query_keys for each in endpoints)
    unread = [path for path, item in reader.items.items() if "$ref" in item and not resolved(item, document)]
    return Api(endpoints, access.variables, has_security, unread)


class _Reader:
    def __init__(self, document: Table, access: Access) -> None:
        self._document, self._access = document, access
        paths = self._table(document.get("paths"))
        # A path's own keys count beside those that its `$ref` brings.
        self.items: dict[str, Table] = {
            path: {**self._table(item), **item}
            for path, item in paths.items()
            if str(path).startswith("/") and isinstance(item, Mapping)
        }
        read_ids = {path: self._table(item.get("get")).get("operationId") for path, item in self.items.items()}
        self._paths_by_id = {str(name): path for path, name in read_ids.items() if name}

    def _table(self, node: object) -> Table:
        return resolved(node, self._document)

    def endpoints(self) -> Iterator[Endpoint]:
        for path, item in self.items.items():
            for method in _METHODS:
                if isinstance(item.get(method), Mapping):
                    yield self._endpoint(method, path, item)

    def _endpoint(self, method: str, path: str, item: Table) -> Endpoint:
        operation = self._table(item[method])
        given = map(self._table, listed(item.get("parameters")) + listed(operation.get("parameters")))
        parameters = {(str(each.get("in")), str(each.get("name"))): each for each in given}
        query = Shape(
            self._schema_at("querystring", parameters) or self._object_at("query", parameters), self._document
        )
        # Swagger 2 has the body and its form fields among the parameters.
        body = self._schema_in(self._table(operation.get("requestBody"))) or self._schema_at("body", parameters)
        code, response = self._success(operation)
        kind = None if code == "204" else self._json_kind(operation, response)
        endpoint = Endpoint(
            tool=_tool_name(operation.get("operationId"), method, path),
            method=method.upper(),
            path=path,
            base="",
            query=query.fields,
            required_query=tuple(query.required),
            body=Shape(body or self._object_at("formData", parameters), self._document),
            answer=Shape(self._schema_in(response), self._document, is_answer=True) if kind else None,
            headers={},
        )
        if method != "get":
            return endpoint._replace(links=dict(self._links(response)), obstacle=_ACCEPTED if code == "202" else "")
        credentials = self._access.credentials(operation, parameters)
        return endpoint._replace(
            base=self._access.base(operation.get("servers") or item.get("servers")),
            headers=credentials.headers | ({"Accept": kind} if kind and kind not in _PLAIN_JSON else {}),
            query_keys=tuple(credentials.query),
            obstacle=credentials.obstacle or _style_obstacle(parameters),
        )

    def _schema_in(self, holder: Table) -> object:
        """The schema of a parameter, a request or a response, by preference of its JSON."""
        content = self._table(holder.get("content"))
        return self._table(content[min(content, key=_rank)]).get("schema") if content else holder.get("schema")

    def _schema_at(self, place: str, parameters: Parameters) -> object:
        """The schema of the one parameter that is a whole body, or a whole query."""
        return next((self._schema_in(each) for (where, _), each in parameters.items() if where == place), None)

    def _object_at(self, place: str, parameters: Parameters) -> object:
        """The parameters of a place, as one object's schema. In Swagger 2 each is its own schema."""
        own = {name: each for (where, name), each in parameters.items() if where == place}
        return {
            "properties": {name: self._schema_in(each) or each for name, each in own.items()},
            "required": [name for name, each in own.items() if each.get("required")],
        }

    def _success(self, operation: Table) -> tuple[str, Table]:
        """The status and the response of a call that works. Beside any other, `default` is for errors."""
        responses = {str(code): each for code, each in self._table(operation.get("responses")).items()}
        codes = [code for code in responses if code.startswith("2") or (code == "default" and len(responses) == 1)]
        code = min(codes, default="")
        return code, self._table(responses.get(code))

    def _json_kind(self, operation: Table, response: Table) -> str | None:
        """The media type to ask for. None if the response is known to have no JSON."""
        produced = listed(operation.get("produces", self._document.get("produces")))
        kind = _bare(min(self._table(response.get("content")) or produced, key=_rank, default=_PLAIN_JSON[0]))
        return kind if kind in _PLAIN_JSON or _OTHER_JSON.fullmatch(kind) else None

    def _links(self, response: Table) -> Iterator[tuple[tuple[str, str], str]]:
        for link in map(self._table, self._table(response.get("links")).values()):
            steps = steps_of(str(link.get("operationRef")))
            path = (
                steps[1] if steps[::2] == ["paths", "get"] else self._paths_by_id.get(str(link.get("operationId")), "")
            )
            for name, value in self._table(link.get("parameters")).items():
                if isinstance(value, str) and _FIELD_OF_ANSWER.fullmatch(value):
                    yield (path, str(name).removeprefix("path.")), ".".join(steps_of(value))


def _bare(kind: object) -> str:
    return str(kind).partition(";")[0].strip().lower()


def _rank(kind: object) -> tuple[bool, ...]:
    """Sorts plain JSON first, and then other JSON. A JSON Patch is a list of edits, which names no field."""
    bare = _bare(kind)
    return bare != _PLAIN_JSON[0], "json-patch" in bare, not _OTHER_JSON.fullmatch(bare), bare not in _PLAIN_JSON


def _style_obstacle(parameters: Parameters) -> str:
    for (place, name), each in parameters.items():
        if place == "path" and each.get("style") in ("label", "matrix"):
            return f"The read takes {name} in the {each['style']} style, so put that into the URL."
    return ""


def _tool_name(operation_id: object, method: str, path: str) -> str:
    """The name that a tool for this operation is likely to have."""
    if not isinstance(operation_id, str) or not operation_id:
        verb = {"post": "create", "put": "update", "patch": "update"}.get(method, method)
        return "_".join([verb, *split_words(PARAMETER.sub("", path))])
    # FastAPI adds the path and the method to the function's name.
    own = operation_id.removesuffix(re.sub(r"\W", "_", path) + f"_{method}") or operation_id
    return re.sub(r"[^\w.-]+", "_", own)
