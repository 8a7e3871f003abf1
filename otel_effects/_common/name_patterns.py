"""Matches names, such as those of tools, against a user's list of names and globs."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from otel_effects._common.validation import name_list


class NamePatterns:
    """`match(name)` says whether a name is listed or fits a glob. `setting` names the list in error messages."""

    def __init__(self, setting: str, patterns: Iterable[str] | str | None) -> None:
        listed = name_list(setting, patterns)
        self.exact = frozenset(listed)
        globs = [fnmatch.translate(pattern) for pattern in listed if set(pattern) & set("*?[")]
        expression = re.compile("|".join(globs) or "(?!)")
        self.match: Callable[[str], bool] = lru_cache(1024)(
            lambda name: name in self.exact or expression.match(name) is not None
        )
