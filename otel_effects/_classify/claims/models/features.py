"""Turns a sentence into the n-grams that the models weigh. A change here needs `make model`."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Final
from unicodedata import normalize

# Every text has this feature once, so its weights are the model's intercepts.
BIAS: Final = ""
MAX_TOKENS: Final = 120
_MAX_WORD: Final = 24
_OPENING: Final = 4

# Words in code, links and quotations are not the speaker's, and which number is given makes no difference.
_NOT_WORDS: Final = re.compile(
    r'`[^`]{0,300}`|https?://\S+|"[^"]{0,600}"|「[^「」]{0,300}」|«[^«»]{0,300}»|\'(?<!\w\')[^\']{1,200}\'(?!\w)'
)
_NUMBER: Final = re.compile(r"\d[\d.,:]*\d|\d")
# Chinese and Japanese have no spaces, so each of their characters is a token.
_UNSPACED: Final = r"\u3040-\u30ff\u3400-\u9fff"
_TOKEN: Final = re.compile(rf"[^\W{_UNSPACED}]{{1,{_MAX_WORD}}}|[{_UNSPACED}?!:,=→✅❌]")
_ASCII_TOKEN: Final = re.compile(rf"\w{{1,{_MAX_WORD}}}|[?!:,=]", re.ASCII)
# One such letter can tell a language from its neighbour: accented Latin, and Cyrillic that Russian lacks.
_TELLING_LETTERS: Final = re.compile(r"[\u00df-\u024f\u0452-\u052f]")
_WIDE_MARKS: Final = str.maketrans("？！：，、“”„’✓✔☑✗✘", '?!:,,"""\'✅✅✅❌❌')


def tokens_of(sentence: str) -> list[str]:
    is_ascii = sentence.isascii()
    text = _NOT_WORDS.sub(" _ ", sentence if is_ascii else normalize("NFC", sentence).translate(_WIDE_MARKS))
    text = _NUMBER.sub("0", text.lower())
    if "'" in text:
        text = text.replace("'ve", " have").replace("'ll", " will").replace("n't", " not").replace("i'm ", "i am ")
    tokens: list[str] = (_ASCII_TOKEN if is_ascii else _TOKEN).findall(text)
    # The end says whether it is a question.
    return tokens if len(tokens) <= MAX_TOKENS else tokens[: MAX_TOKENS - 3] + tokens[-3:]


def features_of_token(token: str) -> list[str]:
    """The token and its groups of letters, by which a form that was never seen is known from its stem or ending."""
    word = f"<{token}>"
    # A Korean syllable is one character.
    sizes = (2, 3) if token[0] >= "\uac00" else (3, 4, 5)
    groups = (word[at : at + size] for size in sizes if size < len(word) for at in range(len(word) - size + 1))
    return [word, *groups, *_TELLING_LETTERS.findall(token)]


def features_of_order(tokens: Sequence[str]) -> Iterable[str]:
    """The pairs and triples of tokens, and those that open the sentence: an "if" counts for more there."""
    padded = ["^", *tokens, "$"]
    pairs, triples = pairwise(padded), zip(padded, padded[1:], padded[2:], strict=False)
    return chain(map(" ".join, pairs), map(" ".join, triples), map("^".__add__, tokens[:_OPENING]))
