"""Reads names and values out of a statement whose strings are masked."""

from typing import Final

from otel_effects._classify.lexicon.words import name_words
from otel_effects._classify.operations.arguments import kind_of
from otel_effects._classify.patterns import lazy
from otel_effects._model.evidence import Step

HEAD: Final = 400
UNKNOWN: Final = Step("opaque", "run_statement", "it runs a statement whose effect is not known")
_MARK = lazy(r"'(\d+)\"")
VALUE: Final = r"""(?:'\d+"|-?\d[\d.]*|true|false|null)"""
_PAIR = lazy(rf"""[ .,({{]([\w'"]+) ?[=:] ?({VALUE})(?= ?(?:$|[,)}}]|[a-z]))""")


def pairs_in(text: str, quoted: list[str], *, only_targets: bool = False) -> dict[str, str]:
    """The columns that are set to constants or compared with them. Of a condition, only those that name a target."""
    if not text or (only_targets and " or " in text):
        return {}
    pairs = ((unmasked(column, quoted), value) for column, value in _PAIR().findall(f" {text[:HEAD]}")[:12])
    return {
        column: unmasked(value, quoted)
        for column, value in pairs
        if not only_targets or kind_of(column).role in ("id", "label")
    }


def unmasked(text: str, quoted: list[str]) -> str:
    return _MARK().sub(lambda mark: quoted[int(mark[1])][1:-1][:200].replace("''", "'"), text) if "'" in text else text


def named(verb: str, thing: str) -> str:
    return "_".join((verb, *(name_words(thing.rpartition(".")[2]) or ("rows",))))
