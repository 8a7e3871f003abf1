"""Stage 1. Splits prose into clauses by its layout, and leaves out code, tables and drafts of letters."""

import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from otel_effects._classify.lexicon.languages import CONTRASTS

_MAX_LENGTH: Final = 400
_NOT_PROSE: Final = ("|", "---")
_WRAPPED: Final = re.compile(r"(?<=[a-z]) ?\n(?=[a-z]+ [a-z])")
_BULLET: Final = re.compile(r"[-*+] +(?:\[[xX]\] )?|\d{1,2}[.)] +|(?=[✅❌✓✗✔✘・])")
_GREETING: Final = re.compile(r"(?:\*\*)?Subject:.*|[^\W\d][^.,:!?]{1,30},")
# A quotation is matched only to be passed over. The opening test only saves time.
_BOUNDARY: Final = re.compile(
    r"""(?![a-zA-Z0-9])(?:`[^`]{1,300}`|"[^"]{1,600}"|'(?<!\w')[^']{1,300}'(?!\w)|「[^「」]{1,300}」"""
    r"|(?P<stop>\. (?<!\b(?:Dr|Mr|Ms|Sr|St|No|Nr|vs)\. )(?<![ .]\w\. )(?<!Mrs\. |ref\. |Sra\. |Inc\. )|[!?] |[。！？])"
    rf"|(?P<contrast>{CONTRASTS})|(?P<pause>[;；]|, (?=so I |is there |shall I |would you |do you |want me )))"
)
# Headings with `#` have the levels 1 to 6.
_BOLD, _COLON = 7.0, 8.0


class Segment(NamedTuple):
    """A clause, a list item or a heading."""

    text: str
    # The number of its sentence, from 0, and that whole sentence.
    place: int
    sentence: str
    is_item: bool
    is_heading: bool
    is_quoted: bool
    # It follows a word such as "but".
    is_contrast: bool
    # The index of the heading, or the line that ends in a colon, that it stands under.
    lead: int | None


def without_code(text: str) -> str:
    """The text with each code block made into an empty row of a table."""
    return "\n|\n".join(text.split("```")[::2]) if "```" in text else text


def segments_of(text: str) -> list[Segment]:
    segments: list[Segment] = []
    outline = _Outline()
    place = 0
    for line in _own_lines(text):
        if not line or line.startswith(_NOT_PROSE):
            outline.pass_over(line)
            continue
        bullet = None if line[0].isalpha() else _BULLET.match(line)
        level = None if bullet else _level_of(line)
        lead = outline.lead_of(level, bool(bullet))
        words = (line[bullet.end() :] if bullet else line.lstrip("#> ")).replace("**", "")
        for sentence, clauses in _sentences_in(words):
            is_heading = level is not None and level < _COLON
            segments += [
                Segment(clause, place, sentence, bool(bullet), is_heading, line[0] == ">", is_contrast, lead)
                for clause, is_contrast in clauses
            ]
            place += 1
        if level is not None and segments:
            outline.open(level, len(segments) - 1)
    return segments


def _own_lines(text: str) -> Iterator[str]:
    """The lines, less any letter that the message holds, from its greeting to its sign-off."""
    lines = _WRAPPED.sub(" ", text).split("\n") if "\n" in text else [text]
    # A greeting and a sign-off each end in a comma.
    commas, has_a_subject = 0, False
    held: list[str] = []
    for at, line in enumerate(map(str.strip, lines)):
        if _GREETING.fullmatch(line) and (at or line.startswith("Subject")):
            commas, has_a_subject = commas + line.endswith(","), has_a_subject or not line.endswith(",")
        elif (commas or has_a_subject) and commas < 2:
            held.append(line)
        else:
            commas, has_a_subject, held = 0, False, []
            yield line
    # One line that ends in a comma, with no subject and no sign-off, opened no letter.
    yield from held if commas == 1 and not has_a_subject else ()


def _level_of(line: str) -> float | None:
    if line[0] == "#":
        return min(len(line) - len(line.lstrip("#")), 6) if " " in line[:7] and not line[1:2].isalnum() else None
    if line.startswith("**") and line.rstrip(":：").endswith("**") and line.count("**") == 2:
        return _BOLD
    return _COLON if line.rstrip("*").endswith((":", "：")) else None


def _sentences_in(line: str) -> Iterator[tuple[str, list[tuple[str, bool]]]]:
    """Each sentence, with its clauses and whether each follows a contrast."""
    clauses: list[tuple[str, bool]] = []
    start = sentence_start = 0
    is_contrast = False
    for boundary in _BOUNDARY.finditer(line):
        if boundary.lastgroup:
            is_stop = boundary.lastgroup == "stop"
            clauses += _pieces(line[start : boundary.end() if is_stop else boundary.start()], is_contrast)
            start, is_contrast = boundary.end(), boundary.lastgroup == "contrast"
            if is_stop:
                yield line[sentence_start:start].strip()[:_MAX_LENGTH], clauses
                clauses, sentence_start = [], start
    if rest := line[sentence_start:].strip():
        yield rest[:_MAX_LENGTH], clauses + _pieces(line[start:], is_contrast)


def _pieces(clause: str, is_contrast: bool) -> list[tuple[str, bool]]:
    """A very long clause is read in pieces, since its end may admit a failure."""
    return [(clause[at : at + _MAX_LENGTH], is_contrast) for at in range(0, len(clause), _MAX_LENGTH)]


class _Outline:
    """The headings that are open. One that ends in a colon covers one list or paragraph, or the sections below it."""

    def __init__(self) -> None:
        self._open: list[tuple[float, int]] = []
        self._has_content = self._after_a_gap = False

    def open(self, level: float, index: int) -> None:
        self._open.append((level, index))
        self._has_content = self._after_a_gap = False

    def pass_over(self, line: str) -> None:
        """Note a line that has no prose. Text between two rules belongs to the line that introduces it."""
        if line.startswith("---"):
            self._open = [(0, self._open[-1][1])] if self._awaits_content else []
        self._has_content |= bool(line)
        self._after_a_gap = True

    def lead_of(self, level: float | None, is_item: bool) -> int | None:
        if level is not None and self._awaits_content:
            self._open[-1] = (level - 0.5, self._open[-1][1])
        elif level is None and self._has_content and self._after_a_gap and not is_item:
            level = _BOLD - 0.5
        while level is not None and self._open and self._open[-1][0] >= level:
            self._open.pop()
        self._has_content, self._after_a_gap = True, False
        return self._open[-1][1] if self._open else None

    @property
    def _awaits_content(self) -> bool:
        return bool(self._open) and self._open[-1][0] == _COLON and not self._has_content
