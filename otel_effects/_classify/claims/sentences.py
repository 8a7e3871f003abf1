"""Splits a message into the agent's own sentences, leaving out code, quotations and drafts."""

import re
from collections.abc import Iterable, Iterator
from typing import Final, Literal

from otel_effects._classify.lexicon.nouns import STOP_WORDS
from otel_effects._classify.lexicon.words import spaced, word_set, words_in

# What a heading says of the lines below it: actions taken, data, or something unreal such as a plan or a draft.
Lead = Literal["none", "actions", "data", "unreal"]

# The caps keep the work on a hostile message in proportion to its length.
_MAX_TOKENS: Final = 120
_LIST_LENGTH: Final = 1500
_FOLLOWING_LENGTH: Final = 600

# Replaces each space in a quotation, so that the quotation is one token.
_QUOTED_SPACE: Final = "\x01"
_QUOTATION: Final = re.compile(
    r'"(?<!\w")[^"]{1,1500}"(?!\w)'
    r"|`[^`\n]{1,300}`"
    r"|'(?<![\w.)*]')[^']{1,1000}(?:'(?<=\w')(?=\w)[^']{1,500}){0,5}'(?!\w)"
)
_QUOTE_OR_DRAFT: Final = re.compile(
    r"\n(?:(?P<quote>>[^\n]*|(?:Hi|Hello|Hey) \w{1,20}, +\S[^\n]*)|(?P<rule>---)"
    r"|\*{0,2}(?:Subject:|Dear |(?:Hi|Hello|Hey)\b[^.!?\n]{0,40}[,!:] *\n))"
)
_SIGN_OFF: Final = re.compile(r"\n(?:Best|Regards|Kind regards|Sincerely|Thanks,|Cheers|Warm|---)")
_TITLE: Final = re.compile(r"(?:#[^\n:]{1,60}|\*\*[^\n:*]{1,60}\*\*)\s{1,8}(?<=\n)(?=[A-Z])")
_LINE_IN_LOWER_CASE: Final = re.compile(r"\n(?=[a-z])")
_ITEM: Final = re.compile(r"[ \t]*(?:[-*+] |\d{1,2}[.)] |\|)")
_BULLET: Final = re.compile(r"[-*+# \t]*(?:\d{1,2}[.)] )?")
# A full stop does not end a sentence after a list's number, a title, an initial or an abbreviation.
_FULL_STOP: Final = re.compile(
    r"\. (?<!\n\d\. )(?<!^\d\. )(?<!\b(?:Dr|Mr|Ms|St|No|vs)\. )(?<! [A-HJ-Z]\. )"
    r"(?<!Mrs\. |Inc\. |e\.g\. |i\.e\. |[ap]\.m\. )"
)
_VERB_PREFIX: Final = re.compile(r" (?:re|auto|force|squash|soft|hard|bulk|batch|hot)-(?=[a-z])")
# The "am" in "9:00 AM" is not a verb.
_MORNING: Final = re.compile(r" am\b(?<=\d am)")
_APOLOGIES: Final = ("I'm sorry", "I'm so sorry", "I'm really sorry", "I apologize for")
_CONTRACTIONS: Final = (
    ("can't", "can not"),
    ("won't", "will not"),
    ("n't", " not"),
    ("'ve", " have"),
    ("'ll", " will"),
    ("'re ", " are "),
    ("'m ", " am "),
    ("'d ", " would "),
    ("'s ", " 's "),
)
_MARKS_TO_SPACES: Final = bytes.maketrans(b"|*!#[]<>{}\t\r\x1c\x1d\x1e\x1f", b"-" + b" " * 15)

_DRAFTING: Final = word_set(
    """draft template example sample wording reads says said wrote writes states quote transcript excerpt hypothetical
    hypothetically simulated simulation body content contents say paste suggested proposed"""
)
_UNREAL: Final = word_set(
    """if would will ll could should can once unless whether need needs must plan next options conditions criteria
    requirements please only eligible when"""
)
_ACTION_HEADINGS: Final = word_set("did done made took changes actions completed taken changed ve successfully")


class Sentence:
    """One tokenised sentence. Its surroundings (list, heading) are worked out only if a rule asks for them."""

    __slots__ = ("_end", "_lead", "_message", "_start", "opens", "text", "tokens")

    def __init__(self, message: str, start: int, end: int, opens: bool) -> None:
        self._message = message
        self._start = start
        self._end = end
        self._lead: Lead | None = None
        # It opens the message: at most a greeting or a title comes before it.
        self.opens = opens
        text = message[start:end]
        if not text[:1].isalpha() and (bullet := _BULLET.match(text)):
            text = text[bullet.end() :]
        self.text = text.rstrip()
        self.tokens = _tokens_of(text)

    @property
    def as_written(self) -> str:
        return self.text[:300].replace(_QUOTED_SPACE, " ")

    @property
    def is_item(self) -> bool:
        return _ITEM.match(self._message, self._message.rfind("\n", 0, self._start) + 1) is not None

    @property
    def following(self) -> str:
        """The text that the sentence introduces, if it ends in a colon."""
        if not self.text.endswith((":", ":**")):
            return ""
        return self._message[self._end : self._end + _FOLLOWING_LENGTH].strip()

    @property
    def lead(self) -> Lead:
        """The kind of content (actions, data or something unreal) that the heading above the sentence announces."""
        if self._lead is None:
            line_start = self._message.rfind("\n", 0, self._start)
            heading = (
                _heading_in(self._message[max(line_start - _LIST_LENGTH, 0) : line_start]) if line_start > 0 else ""
            )
            self._lead = _lead_of(heading, self.is_item) if heading else "none"
        return self._lead


class SegmentedMessage:
    """A message without its code blocks and drafts. Each quotation becomes one token, so its words are not read."""

    __slots__ = ("_lines", "_opening_end", "flat", "text")

    def __init__(self, text: str, flat: str) -> None:
        """`flat` is `spaced(text)`."""
        own = _without_blocks(text) if "\n" in text or "```" in text else text
        self.flat = flat if own is text else spaced(own)
        if '"' in own or " '" in own or "`" in own:
            own = _QUOTATION.sub(_as_one_token, own)
        if "\n" in own:
            own = _LINE_IN_LOWER_CASE.sub(_joined_if_wrapped, own)
        self.text = own
        # The same length as the text, with one sentence on each line.
        lines = _FULL_STOP.sub(".\n", own) if ". " in own else own
        self._lines = lines = lines.replace("! ", "!\n").replace("? ", "?\n") + "\n"
        first = lines.find("\n")
        greets = (first < 30 or (first < 60 and own.startswith(_APOLOGIES))) and own[first : first + 1] == " "
        self._opening_end = first + 1 if greets else first
        if own.startswith(("#", "**")) and (title := _TITLE.match(own)):
            self._opening_end = title.end()

    def sentences_at(self, places: Iterable[int]) -> Iterator[Sentence]:
        """The sentences that contain these offsets, which are in order. The others are not tokenised."""
        end = -1
        for at in places:
            if at > end and self.text[at - 1] != _QUOTED_SPACE:
                start, end = self._lines.rfind("\n", 0, at) + 1, self._lines.find("\n", at)
                yield Sentence(self.text, start, end, start <= self._opening_end)

    def first_sentences(self, count: int) -> Iterator[Sentence]:
        start = 0
        while count and (end := self._lines.find("\n", start)) >= 0:
            if end > start:
                count -= 1
                yield Sentence(self.text, start, end, start <= self._opening_end)
            start = end + 1


def _without_blocks(text: str) -> str:
    """The text without code, block quotes and drafts of letters."""
    if "```" in text:
        text = "\n".join(text.split("```")[::2]).strip()
    if text.startswith(">"):
        text = "\n" + text
    kept, start, at = [], 0, 0
    while block := _QUOTE_OR_DRAFT.search(text, at):
        at = block.end()
        if block["rule"] and not _introduces_a_draft(text[max(block.start() - 200, 0) : block.start()].rstrip()):
            continue
        kept.append(text[start : block.start()])
        if not block["quote"]:
            sign_off = _SIGN_OFF.search(text, at - 1)
            at = sign_off.end() if sign_off else len(text)
        start = at
    return "".join([*kept, text[start:]]) if kept else text


def _introduces_a_draft(text: str) -> bool:
    words = words_in(text.rpartition("\n")[2])
    return text.endswith((":", "this?")) and _ACTION_HEADINGS.isdisjoint(words) and "summary" not in words


def _joined_if_wrapped(line_break: re.Match[str]) -> str:
    """Undo a line break after a stop word, which only wraps a sentence: "it will be / sent"."""
    at = line_break.start()
    return " " if line_break.string[max(at - 12, 0) : at].rstrip(" ").rpartition(" ")[2] in STOP_WORDS else "\n"


def _as_one_token(quotation: re.Match[str]) -> str:
    return quotation[0].replace(" ", _QUOTED_SPACE).replace("\n", _QUOTED_SPACE)


def _tokens_of(sentence: str) -> list[str]:
    text = sentence.encode("ascii", "ignore").translate(_MARKS_TO_SPACES).lower().decode().rstrip(".- ") + " "
    if "'" in text:
        for short, long in _CONTRACTIONS:
            if short in text:
                text = text.replace(short, long)
    if "-" in text:
        text = _VERB_PREFIX.sub(" ", " " + text)
    if " am" in text:
        text = _MORNING.sub("am", text)
    if "(" in text:
        text = text.replace("(", " ( ").replace(")", " ) ")
    text = text.replace(", ", " , ").replace(": ", " : ").replace("; ", " ; ")
    tokens = text.replace("?", " ? ").replace("cannot", "can not").split()
    return tokens if len(tokens) <= _MAX_TOKENS else tokens[: _MAX_TOKENS - 1] + tokens[-1:]


def _heading_in(text_before: str) -> str:
    """The heading or introducing line above this point, skipping earlier list items."""
    for line in reversed(text_before.split("\n")):
        if line and not line.isspace() and not _ITEM.match(line):
            line = line.strip()
            is_bold = line.startswith("**") and line.endswith("**")
            return line if line.endswith((":", ":**")) or line[0] == "#" or is_bold else ""
    return ""


def _lead_of(heading: str, is_item: bool) -> Lead:
    words = words_in(heading[-200:].rpartition(". ")[2])
    if not _DRAFTING.isdisjoint(words):
        return "unreal"
    if not is_item:
        return "none"
    if not _UNREAL.isdisjoint(words) and "able" not in words:
        return "unreal"
    # What "we" did may be steps that the user took.
    return "data" if _ACTION_HEADINGS.isdisjoint(words) or "we" in words else "actions"
