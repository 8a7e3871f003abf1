"""A read of a file, which no argument can lead outside its root."""

from __future__ import annotations

import hashlib
import json
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from otel_effects._instrument.probing.binding import BlindError, fill, placeholders, taking

MAX_CONTENT = 4 * 2**20


def file(path: str, *, root: str | os.PathLike[str]) -> Callable[..., Any]:
    """A read of the file at `path` under `root`, such as `reports/{name}.md`.

    The record has `size` and `sha256`. Up to 4 MiB it has `bytes`, and `text` and `json` if the content is those.
    """
    names = placeholders("path", path)
    folder = Path(root).resolve()

    def read(**values: Any) -> dict[str, Any] | None:
        target = (folder / fill(path, values, lambda _, text: text)).resolve()
        if not target.is_relative_to(folder):
            raise BlindError("forbidden", "the path is outside the root")
        try:
            # Opening a pipe would block.
            if not stat.S_ISREG(target.stat().st_mode):
                raise BlindError("unreadable", "it is not a regular file")
            return _record(target)
        except (FileNotFoundError, NotADirectoryError):
            if not folder.is_dir():
                raise BlindError("unreadable", "the root is not there") from None
            return None

    return taking(names, read)


def _record(target: Path) -> dict[str, Any]:
    with target.open("rb") as stream:
        content = stream.read(MAX_CONTENT)
        digest, size = hashlib.sha256(content), len(content)
        while chunk := stream.read(2**20):
            digest.update(chunk)
            size += len(chunk)
    record: dict[str, Any] = {"size": size, "sha256": digest.hexdigest()}
    if size == len(content):
        record["bytes"] = content
        with suppress(ValueError, RecursionError):
            record["text"] = content.decode()
            record["json"] = json.loads(content)
    return record
