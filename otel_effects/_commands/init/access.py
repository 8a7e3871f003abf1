"""Where an OpenAPI operation is served and how a request is let in, as variables for the user to set."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from otel_effects._classify.lexicon.words import word_set
from otel_effects._commands.init.endpoints import PARAMETER, add_variable, variable_name
from otel_effects._commands.init.shapes import listed, resolved

Table = Mapping[str, Any]
# An operation's parameters, by place and name.
Parameters = Mapping[tuple[str, str], Table]

_NOT_IN_NAMES = word_set("api rest openapi swagger fastapi official the service spec")
# The others need a certificate, or an answer to a challenge.
_USABLE_KINDS = ("apiKey", "basic", "bearer")


@dataclass
class Credentials:
    headers: dict[str, str] = field(default_factory=dict)
    query: list[str] = field(default_factory=list)
    obstacle: str = ""

    def add(self, place: object, name: str, value: str) -> None:
        if place == "query":
            self.query.append(f"{quote(name)}={value}")
        elif place == "cookie":
            self.headers["Cookie"] = "; ".join(filter(None, (self.headers.get("Cookie"), f"{quote(name)}={value}")))
        elif name.lower() not in map(str.lower, self.headers):
            self.headers[name] = value


class Access:
    def __init__(self, document: Table, taken: set[str]) -> None:
        """`taken` has the prefixes of other documents' variables, and gains this one's."""
        self._document = document
        title = str(self._table(document.get("info")).get("title") or "")
        words = [word for word in re.findall(r"\b[a-z]{2,}\b", title.lower()) if word not in _NOT_IN_NAMES]
        self._prefix = variable_name(*words[:2]) or "API"
        while self._prefix in taken:
            self._prefix += "_2"
        taken.add(self._prefix)
        self.variables: dict[str, str] = {}
        self._tokens: dict[str, str] = {}

    def _table(self, node: object) -> Table:
        return resolved(node, self._document)

    def base(self, own_servers: object) -> str:
        """What goes before a path. `own_servers` are those of its operation, or else of the path."""
        usual = self._first_url(self._document.get("servers")) or self._swagger_url()
        url = self._first_url(own_servers) or usual
        label = "" if url == usual else variable_name(url.partition("//")[2].partition(".")[0]) or "OTHER"
        meaning, prefix = "the service's base URL", ""
        if "//" in url:
            meaning += f", such as {url}"
        elif "{" in url:
            meaning += f", which ends in {url}"
        elif url.startswith("/"):
            meaning, prefix = f"{meaning}, with no path", url.rstrip("/")
        else:
            meaning += f", which is {url} from the document's own URL"
        return add_variable(self.variables, "_".join(filter(None, (self._prefix, label, "URL"))), meaning) + prefix

    def _first_url(self, servers: object) -> str:
        server = self._table(next(iter(listed(servers)), None))
        variables = self._table(server.get("variables"))
        url = str(server.get("url") or "")
        return PARAMETER.sub(lambda found: str(self._table(variables.get(found[1])).get("default", found[0])), url)

    def _swagger_url(self) -> str:
        host, path = self._document.get("host"), str(self._document.get("basePath") or "")
        scheme = "http" if self._document.get("schemes") == ["http"] else "https"
        return f"{scheme}://{host}{path}" if host else path or "/"

    def credentials(self, operation: Table, parameters: Parameters) -> Credentials:
        """For the first way in that a probe can take, and for any other header or cookie that is required."""
        found = Credentials()
        for key, scheme in self._way_in(operation).items():
            kind = _kind_of(scheme)
            if kind == "apiKey":
                found.add(scheme.get("in"), str(scheme.get("name")), self._token(key, kind))
            elif kind in _USABLE_KINDS:
                found.add("header", "Authorization", f"{kind.title()} {self._token(key, kind)}")
            else:
                found.obstacle = f"A probe cannot sign in by {kind}."
        for (place, name), parameter in parameters.items():
            header = name.lower() if place == "header" else None
            # The specification has these three ignored, but the first may be a document's only sign of a token.
            if header == "authorization":
                if not found.headers:
                    found.add(place, "Authorization", f"Bearer {self._token(header, 'bearer')}")
            elif (
                place in ("header", "cookie") and parameter.get("required") and header not in ("accept", "content-type")
            ):
                variable = add_variable(self.variables, variable_name(self._prefix, name), f"the {place} {name}")
                found.add(place, name, variable)
        return found

    def _way_in(self, operation: Table) -> dict[str, Table]:
        """The schemes of one security requirement. One with credentials may see more than an anonymous one."""
        document = self._document
        schemes = self._table(self._table(document.get("components")).get("securitySchemes"))
        schemes = schemes or self._table(document.get("securityDefinitions"))
        ways = [
            {str(key): self._table(schemes.get(key, {"$ref": key})) for key in self._table(way)}
            for way in listed(operation.get("security", document.get("security")))
        ]
        usable = [way for way in ways if all(_kind_of(scheme) in _USABLE_KINDS for scheme in way.values())]
        return max(usable or ways, key=bool, default={})

    def _token(self, key: str, kind: str) -> str:
        if key not in self._tokens:
            name, meaning = (key, f"a credential for {key}") if self._tokens else ("token", "a credential")
            meaning += " that may read the records" + (", as user:password in base64" if kind == "basic" else "")
            self._tokens[key] = add_variable(self.variables, variable_name(self._prefix, name), meaning)
        return self._tokens[key]


def _kind_of(scheme: Table) -> str:
    """OAuth and OpenID Connect give a bearer token, which is also the likeliest for a scheme that is not defined."""
    kind = scheme.get("type")
    if kind == "http":
        return str(scheme.get("scheme", "bearer")).lower()
    return kind if kind in ("apiKey", "basic", "mutualTLS") else "bearer"
