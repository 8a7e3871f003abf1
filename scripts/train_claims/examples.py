"""Reads the training sentences, whose format is in docs/maintain/claim-labels.md."""

import hashlib
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from otel_effects._classify.claims.models import OTHER, Odds, RequestOdds, features

SENTENCES = Path(__file__).parent / "sentences"
WEIGHTS = Path(features.__file__).parent / "weights"
LABELS = {"replies": Odds._fields, "requests": RequestOdds._fields}

_ALTERNATIVES = re.compile(r"\{([^{}]*\|[^{}]*)\}")
_SECTION = re.compile(r"\[(\w+)\]")


class Line(NamedTuple):
    label: str
    # What its alternatives expand to.
    sentences: list[str]


def languages() -> list[str]:
    return sorted(folder.name for folder in SENTENCES.iterdir() if folder.is_dir() and folder.name != OTHER)


def sources() -> dict[str, list[Path]]:
    """The files that each model is trained on, by the model's name."""
    of_sentences = {
        f"{language}-{kind}": sorted((SENTENCES / language).glob(f"{kind}*.txt"))
        for language in languages()
        for kind in LABELS
    }
    return of_sentences | {"languages": sorted(SENTENCES.glob("*/*.txt"))}


def digest_of(paths: list[Path]) -> str:
    """Stored with a model's weights, so that a test can tell when they are stale."""
    texts = (path.read_text(encoding="utf-8") for path in paths)
    sample = features.tokens_of("I've sent `it` to Zoë, 已发送 2 次, 보냈습니다?")
    made = [
        *features.features_of_order(sample),
        *(each for word in sample for each in features.features_of_token(word)),
    ]
    return hashlib.sha256("\n".join([*texts, *made]).encode()).hexdigest()[:16]


def lines_of(path: Path) -> Iterator[Line]:
    allowed = LABELS.get(path.stem.partition("-")[0])
    label = None
    for number, text in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if section := _SECTION.fullmatch(text := text.strip()):
            label = section[1]
        elif text and (label is None or (allowed and label not in allowed)):
            raise ValueError(f"{path}:{number}: this line is not under a known [label]")
        elif text and label:
            yield Line(label, expanded(text))


def expanded(line: str) -> list[str]:
    """As few sentences as show every alternative once. Which ones meet is drawn from the line itself."""
    parts = _ALTERNATIVES.split(line)
    groups = [part.split("|") if at % 2 else [part] for at, part in enumerate(parts)]
    draw = random.Random(line)
    for group in groups:
        draw.shuffle(group)
    return ["".join(group[at % len(group)] for group in groups) for at in range(max(map(len, groups)))]
