"""Loads an API's document, as JSON or YAML, from a file or a URL."""

import json
import re
import tempfile
import urllib.request
from http.client import HTTPException
from typing import ClassVar

import yaml

from otel_effects._common.errors import InputError
from otel_effects._common.files import read_text, shown
from otel_effects._common.terminal import printable

_MAX_JSON_CHARACTERS = 64 * 2**20
_MAX_YAML_CHARACTERS = 16 * 2**20
_MAX_YAML_DEPTH = 200
_FETCH_SECONDS = 30
# OpenAPI is written in YAML 1.2. PyYAML reads 1.1, in which `on` is true and `0000-00-00` is a date that fails.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(?:0|[1-9][0-9]{0,99})",
    "float": r"[-+]?[0-9]+\.[0-9]*(?:[eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    yaml_implicit_resolvers: ClassVar = {
        None: [(f"tag:yaml.org,2002:{kind}", re.compile(rf"(?:{pattern})\Z")) for kind, pattern in _SCALARS.items()]
    }


def load_document(source: str) -> tuple[object, str]:
    """The document, and what to call it in an error."""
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
    depth = 0
    # The C loader would overflow the stack, which no handler can catch.
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_YAML_DEPTH:
            raise RecursionError
    return yaml.load(text, _Loader)


def _fetch(url: str) -> str:
    try:
        with urllib.request.urlopen(url, timeout=_FETCH_SECONDS) as response, tempfile.TemporaryDirectory() as folder:
            with open(f"{folder}/document", "wb") as copy:
                copy.write(response.read(_MAX_JSON_CHARACTERS + 1))
            return read_text(copy.name, _MAX_JSON_CHARACTERS)
    except (OSError, ValueError, HTTPException) as error:
        cause = getattr(error, "reason", type(error).__name__)
        raise InputError(f"--openapi: it cannot be fetched ({cause}); save it, and give the file") from None
