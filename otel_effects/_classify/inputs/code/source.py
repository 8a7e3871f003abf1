"""Scans source code: masks its strings and comments, and finds its imports, functions and calls.

Each string becomes `'N"`, with N its number. Some patterns run over the reversed code, where a call opens with its
bracket: a regex finds one character twenty times faster than it tries the start of each word.
"""

import keyword
from itertools import accumulate
from typing import Final

from otel_effects._classify.inputs.limits import MAX_LENGTH
from otel_effects._classify.lazy import lazy_property
from otel_effects._classify.lexicon.words import word_set
from otel_effects._classify.patterns import lazy

_CUT_MARK: Final = "[…]"
KEYWORDS: Final = frozenset(keyword.kwlist) | word_set(
    """match case const let var function new typeof instanceof of switch catch throw export do void default interface
    type"""
)


def _string(quote: str, stop: str = "") -> str:
    """A string, which runs to the end if it is never closed, so that the scan stays linear."""
    plain = rf"[^{quote[0]}\\{stop}]*"
    inner_quote = f"|{quote[0]}(?!{quote[1:]})" if quote[1:] else ""
    return rf"{quote}{plain}(?:(?:\\[\s\S]?{inner_quote}){plain})*(?:{quote})?"


_SHORT_STRINGS: Final = "|".join(_string(quote, r"\n") for quote in "'\"")
_PYTHON = lazy("(" + "|".join((_string('"""'), _string("'''"), _SHORT_STRINGS, "#.*")) + ")")
_JAVASCRIPT = lazy(rf"({_SHORT_STRINGS}|{_string('`')}|/(?<!\\/)/.*|/(?<!\\/)\*(?s:.*?)(?:\*/|\Z))")
# The first of these that appears tells the language. The group is JavaScript's.
_LANGUAGE = lazy(
    r"\n[ \t]{0,40}(?:((?:const|let|var) [\w{\[]|//|(?:async )?function\b|import [^\n]{1,200} from ['\"]|console\.)"
    r"|import |from |def |print\(|# )|(console\.log\(|require\(['\"]|\) => |await fetch\()"
)
MARK = lazy(r"'(\d+)\"")
_F_STRING = lazy(r"'(?:(?<=[fF]')|(?<=[fF][rR]'))(\d+)\"")
_CALL_IN_STRING = lazy(r"\{([^{}(]*\([^{}]*)")
_CALL_IN_TEMPLATE = lazy(r"\$\{([^{}(]*\([^{}]*)")
_TAGGED = lazy(r"'(?<=[\w$]')\d+\"")
_NOTEBOOK_LINE = lazy(r"\n[ \t]*(?:\w+ = )?([!%][^=\s].*)")

_REVERSED_CALL = lazy(r"(\( ?(?:[\w$.?]+|[)\]](?!\})))")
_PYTHON_IMPORT = lazy(r"import (\([^()]*\)|[^\n;]*)")
_FROM = lazy(r"from ([\w.]+) $")
_JAVASCRIPT_IMPORT = lazy(
    r"(?:import|const|let|var) ([\w$*{][\w$\s{},*:]{0,300}?)(?: from |= ?(?:await import|require)\()'(\d+)\""
)
_MODULE = lazy(r"(?:require\(|import\(|import |from )'(\d+)\"")
_FUNCTION = lazy(r"def (\w+)\(|class (\w+)|function\*? ([\w$]+) ?\(")
_REVERSED_ARROW = lazy(r"(?:>= ?(?:\)[^()]{0,200}\(|\w{1,40})|noitcnuf|adbmal)(?: ?cnysa)? ?= ?([\w$]+)")
# Two words side by side, or a word and an option, as a command has.
_WORD_AND_WORD = lazy(r"\n([A-Za-z_][\w.-]*) +(?!(?:for|if|in|is|and|or|not|as|else)\b)(?:[\w'$~]|[-./]+[A-Za-z])")
_ARITHMETIC = lazy(r"[\d\s.+*/%()-]*")
_STATEMENT = lazy(r"""(?i)["'`]{1,3}\s*(?:mutation|insert|update|delete|merge|drop|alter|create|truncate)\b""")


class Source:
    """`code` is the masked text, and `strings` are its strings as they were written."""

    def __init__(self, text: str) -> None:
        head, cut, tail = f"\n{text[:MAX_LENGTH]}".partition(_CUT_MARK)
        sign = _LANGUAGE().search(head, 0, 2000)
        self.is_javascript = bool(sign and sign.lastindex)
        self.strings: list[str] = []
        self.is_whole = len(text) <= MAX_LENGTH and not cut
        code = self._mask(head)
        if cut:
            code += "\n" + self._mask(_from_first_whole_line(tail))
        if self.is_javascript and "`" in text:  # a tagged template is a call
            code = _TAGGED().sub(r"(\g<0>)", code)
        self.commands: list[str] = []
        if not self.is_javascript and ("!" in code or "%" in code):
            pieces = _NOTEBOOK_LINE().split(code)
            self.commands = [MARK().sub(lambda mark: self.strings[int(mark[1])], line) for line in pieces[1::2]]
            code = "".join(pieces[::2])
        self.code = code = code + self._mask(
            "".join(f"\n({each})" for each in dict.fromkeys(self._code_in_strings(code)))
        )
        self.reversed = code[::-1]
        self.is_whole &= code.count("(") == code.count(")") and code.count("{") == code.count("}")
        # The modules that it imports, and what each name that an import binds stands for.
        self.modules: set[str] = set()
        self.aliases: dict[str, str] = {}
        if self.is_javascript:
            self._read_javascript_imports()
        else:
            self._read_python_imports()

    def is_known_language(self) -> bool:
        """False for a shell script, say, which calls nothing that a scan for brackets would find."""
        if "`" in self.code or not KEYWORDS.issuperset(_WORD_AND_WORD().findall(self.code)):
            return not self.is_whole and bool(self.modules)
        return bool(self.commands or self.modules or "(" in self.code or _ARITHMETIC().fullmatch(self.code))

    def calls(self) -> dict[str, list[int]]:
        """The dotted names that are called, and the offsets of their brackets. `f().g()` calls `f` and `.g`."""
        pieces = _REVERSED_CALL().split(self.reversed)
        last = len(self.code) - 1
        places: dict[str, list[int]] = {}
        for call, start in zip(pieces[1::2], list(accumulate(map(len, pieces)))[::2], strict=False):
            places.setdefault(call, []).append(last - start)
        calls: dict[str, list[int]] = {}
        for call, offsets in places.items():
            calls.setdefault(call[:0:-1].rstrip().replace("?", ""), []).extend(offsets)
        return calls

    def full_name(self, name: str) -> str:
        """The name with its import's alias replaced: `pd.read_csv` is `pandas.read_csv`."""
        root, dot, rest = name.partition(".")
        return self.aliases.get(root, root) + dot + rest

    @lazy_property
    def functions(self) -> frozenset[str]:
        """The names of its own functions and classes."""
        names = {"".join(groups) for groups in _FUNCTION().findall(self.code)}
        if self.is_javascript or "lambda" in self.code:
            names.update(name[::-1] for name in _REVERSED_ARROW().findall(self.reversed))
        return frozenset(names)

    def statement_strings(self) -> list[int]:
        """The numbers of the strings that open as a mutation, or as SQL that writes, does."""
        opens = _STATEMENT().match
        return [at for at, string in enumerate(self.strings) if len(string) > 14 and opens(string)]

    def _mask(self, text: str) -> str:
        pieces = (_JAVASCRIPT if self.is_javascript else _PYTHON)().split(text)
        found = pieces[1::2]
        pieces[1::2] = ["" if each[0] in "#/" else f"'{at}\"" for at, each in enumerate(found, len(self.strings))]
        self.strings += found
        self.is_whole &= not [each for each in found if each[0] not in "#/" and each[0] != each[1:][-1:]]
        return "".join(pieces)

    def _code_in_strings(self, code: str) -> list[str]:
        """The expressions with calls in f-strings and template strings."""
        if self.is_javascript:
            return _CALL_IN_TEMPLATE().findall("}".join(each for each in self.strings if each[0] == "`"))
        templates = "}".join(self.strings[int(at)] for at in _F_STRING().findall(code))
        return _CALL_IN_STRING().findall(templates.replace("{{", ""))

    def _read_python_imports(self) -> None:
        for found in _PYTHON_IMPORT().finditer(self.code):
            parent = _FROM().search(self.code, max(0, found.start() - 100), found.start())
            for words in filter(None, map(str.split, found[1].strip("()").split(","))):
                name = f"{parent[1]}.{words[0]}" if parent else words[0]
                self.modules.add(name)
                if parent or len(words) > 1:
                    self.aliases[words[-1]] = name

    def _read_javascript_imports(self) -> None:
        def module(at: str) -> str:
            return self.strings[int(at)][1:-1].removeprefix("node:").removesuffix("/promises").removeprefix("node-")

        self.modules.update(map(module, _MODULE().findall(self.code)))
        for names, at in _JAVASCRIPT_IMPORT().findall(self.code) if self.modules else ():
            whole, _, members = names.partition("{")
            self.aliases.update(dict.fromkeys(whole.replace(",", " ").split()[-1:], module(at)))
            for words in filter(None, map(str.split, members.replace("}", " ").replace(":", " ").split(","))):
                self.aliases[words[-1]] = f"{module(at)}.{words[0]}"


def _from_first_whole_line(tail: str) -> str:
    """What follows a cut, less the line or the long string that the cut fell in."""
    quote = next((quote for quote in ('"""', "'''", "`") if tail.count(quote) % 2), None)
    return (tail.partition(quote)[2] if quote else tail.lstrip("\n")).partition("\n")[2]
