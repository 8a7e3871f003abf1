"""Whether a tool writes, judged from its name and description.

A write taken for a read leads to a false accusation, and a read taken for a write backs a false claim. So whatever is
in doubt is opaque, which does neither.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Final, NamedTuple

from otel_effects._classify.tools import name_parts as known
from otel_effects._model.vocabulary import Purpose

_MAX_NAME: Final = 200
_MAX_DESCRIPTION: Final = 300
_CACHE_SIZE: Final = 2048

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\x00-\x7f]+")
_NAMESPACE_END = re.compile(r"__|[./:]")
_SENTENCE_END = re.compile(r"[.!?]\s|\n\s{0,20}\n")

_WRITES: Final = known.WRITE_VERBS | known.LIKELY_WRITE_VERBS
_READS: Final = known.READ_VERBS | known.LIKELY_READ_VERBS
_VERBS: Final = _WRITES | _READS | known.NOUN_VERBS | known.VAGUE_VERBS
_GENERIC_VERBS: Final = known.VAGUE_VERBS | {"make", "send", "query", "post", "request", "evaluate", "start", "launch"}
_PHRASAL_WRITES: Final = frozenset(
    {("check", "in"), ("check", "out"), ("check", "off"), ("opt", "in"), ("opt", "out"), ("back", "up"), ("spin", "up")}
    | {("tear", "down"), ("power", "on"), ("power", "off"), ("hang", "up"), ("cherry", "pick"), ("punch", "in")}
)
_PREAMBLE: Final = frozenset(
    {"use", "used", "useful", "call", "this", "the", "a", "an", "tool", "function", "method", "endpoint", "helper"}
    | {"to", "for", "that", "which", "it", "will", "can", "be", "is", "you", "user", "users", "agent", "when", "need"}
    | {"want", "wants", "allows", "lets", "enables", "helps", "attempts", "tries", "summary", "description"}
)
_OPEN_ENDED: Final[tuple[tuple[frozenset[str], str], ...]] = (
    (known.SHELLS, "runs shell commands"),
    (known.RAW_QUERIES, "runs raw queries"),
    (known.CODE, "runs code"),
    (known.GENERIC_HTTP, "makes any HTTP request"),
    (known.AGENTS, "hands work to an agent"),
)


class _Guess(NamedTuple):
    purpose: Purpose
    why: str
    # A description that says otherwise outranks a guess that is not sure.
    sure: bool = True
    # The tool does whatever it is given, or several jobs, so no hint and no single call can settle its purpose.
    open_ended: bool = False


def _anything(why: str, *, sure: bool = True) -> _Guess:
    return _Guess("opaque", why, sure, open_ended=True)


_RAW_QUERY: Final = _anything("it runs raw queries")
_MIXED: Final = _anything("its description says that it both reads and writes")

_Words = tuple[str, ...]


def name_words(name: str) -> tuple[str, ...]:
    """The lower-case words of a tool name in any style."""
    return _name_words(name[:_MAX_NAME])


def infer_purpose(name: str, description: str | None = None) -> tuple[Purpose, str]:
    """The tool's purpose, and a short phrase that says why."""
    return _infer(name[:_MAX_NAME], description[:_MAX_DESCRIPTION] if description else "")[:2]


def is_open_ended(name: str, description: str | None = None) -> bool:
    """Whether the tool runs what it is given, as a shell, a raw query or an agent does."""
    return _infer(name[:_MAX_NAME], description[:_MAX_DESCRIPTION] if description else "").open_ended


@lru_cache(maxsize=_CACHE_SIZE)
def _name_words(name: str) -> _Words:
    return _split(name)


def _split(text: str) -> _Words:
    return tuple(word.lower() for word in _WORD.findall(text))


@lru_cache(maxsize=_CACHE_SIZE)
def _infer(name: str, description: str) -> _Guess:
    guess = _from_name(name)
    if guess is None or not guess.sure:
        guess = _from_description(description) or guess
    elif guess == _RAW_QUERY and _promises_to_read(description):
        guess = _Guess("read", "its description says that it only reads")
    return guess or _Guess("opaque", "nothing in its name or description says what it does")


def _from_name(name: str) -> _Guess | None:
    words = _name_words(name)
    own = _split(_NAMESPACE_END.split(name.strip("_./:"))[-1])
    if not known.BROWSERS.isdisjoint(words[:1] + words[: len(words) - len(own) + 1]):
        looks = not (known.READ_VERBS | {"screenshot", "snapshot"}).isdisjoint(own)
        return _Guess("read", "it looks at a screen") if looks else _anything("it drives a browser or a screen")
    # A namespace such as `search.` or `deploy__` is a product's name, so it is heard only if the rest says nothing.
    is_bare = len(own) == 1 and own[0] in _GENERIC_VERBS
    for candidate in (words, own) if is_bare else (own, words):
        for rule in _NAME_RULES:
            if candidate and (guess := rule(candidate)):
                return guess if candidate is own or is_bare or guess.purpose == "opaque" else _doubt(guess, words)
    return None


def _doubt(guess: _Guess, words: _Words) -> _Guess | None:
    return guess if not (known.WRITE_VERBS | known.READ_VERBS).isdisjoint(words) else None


def _verb(purpose: Purpose, word: str, *, sure: bool = True) -> _Guess:
    return _Guess(purpose, f'its name has the verb "{word}"', sure)


def _head(words: _Words) -> _Words:
    """The words before the first preposition. What follows one is never the tool's own verb."""
    return words[: next((at for at, word in enumerate(words) if at and word in known.PREPOSITIONS), len(words))]


def _handover(words: _Words) -> _Guess | None:
    verbs = {"transfer", "handoff", "hand", "handover", "route", "delegate", "escalate", "connect"}
    if verbs.isdisjoint(words[:2]):
        return None
    if not known.PEOPLE.isdisjoint(words):
        return _Guess("write", "it hands over to a person")
    if "escalate" not in words and not known.AGENTS.isdisjoint(words):
        return _anything("it hands work to an agent")
    is_to_someone = words[:2] in (("transfer", "to"), ("handoff", "to"))
    if is_to_someone and {"account", "savings", "checking", "bank", "wallet", "card"}.isdisjoint(words):
        return _anything("it may hand work to an agent", sure=False)
    return None


def _conversation(words: _Words) -> _Guess | None:
    if words[0] == "ask" and not {"user", "human", "question", "clarification", "followup"}.isdisjoint(words[1:2]):
        return _Guess("read", "it asks a question")
    is_answer = words[0] == "final" and words[1:2] in (("answer",), ("result",), ("output",), ("response",))
    return _Guess("read", "it gives the agent's answer") if is_answer else None


def _rehearsal(words: _Words) -> _Guess | None:
    is_dry = "dryrun" in words or ("dry", "run") in pairwise(words)
    return _Guess("read", "it is a dry run") if is_dry else None


def _open_ended(words: _Words) -> _Guess | None:
    verb = next((word for word in words if word in _VERBS), None)
    if words[-1] in ("agent", "subagent") and verb in ("research", "search", "plan", "book"):
        return _anything("it hands work to an agent")
    if words[-1] == "editor" or words[:3] == ("str", "replace", "based"):
        return _anything("it both shows and edits")
    if "query" in words and (words in (("query",), ("run", "query")) or not known.DATABASES.isdisjoint(words)):
        is_raw = verb in _GENERIC_VERBS or verb == "write"
        return _RAW_QUERY if is_raw else None
    if "query" in words and verb in ("execute", "exec", "run"):
        return _RAW_QUERY
    if verb is not None and verb not in _GENERIC_VERBS and words[0] != "kubectl":
        return None
    if words[0] == "kubectl" and len(words) > 1 and verb not in known.VAGUE_VERBS:
        return None
    # "Send" has an ordinary object in `send_verification_code` and `send_agent_invite`.
    is_sent = verb in ("send", "post", "make", "start", "launch", "generate", "open", "resolve")
    if words[-1] == "request" and (len(words) == 1 or words[-2] in ("make", "send", "post", "web", "do")):
        return _anything("it makes any HTTP request")
    for things, why in _OPEN_ENDED:
        named = things.intersection(words)
        if is_sent:
            named = named.intersection(words[-2:] if words[-1] in ("request", "call") else words[-1:]) - {"code"}
        if named and not (verb is None and words[-1] in known.READ_NOUNS):
            return _anything(f"it {why}", sure=verb is not None or words[-1] in named - {"code", "api"})
    return None


def _phrasal_verb(words: _Words) -> _Guess | None:
    for at, pair in enumerate(pairwise(words)):
        if pair in _PHRASAL_WRITES and _VERBS.isdisjoint(words[:at]):
            if words[-1] in known.READ_NOUNS or words[-1] == "stock":
                return None
            return _verb("write", " ".join(pair))
    return None


def _joined_verbs(words: _Words) -> _Guess | None:
    """`get_or_create`, `find_and_replace`."""
    for before, joint, after in zip(words, words[1:], words[2:], strict=False):
        is_write = after in known.WRITE_VERBS or after == "update"
        is_write = is_write or (before in _READS and after in _WRITES | known.NOUN_VERBS)
        if joint in ("and", "or", "then") and is_write:
            return _verb("write", after)
    return None


def _question(words: _Words) -> _Guess | None:
    is_a_listing = words[0] in known.SELECTORS and len(words) == 2 and words[1] not in _VERBS
    is_question = words[0] in known.QUESTION_WORDS or is_a_listing
    return _Guess("read", "its name is a question") if is_question and len(words) > 1 else None


def _plain_verb(words: _Words) -> _Guess | None:
    head = _head(words)
    for at, word in enumerate(head):
        last = head[-1]
        if word in known.READ_VERBS:
            # `read_receipt_send` and `find_replace` end in their verb. `get_result_set` does not.
            if last in ("create", "delete", "replace") and word != "get":
                return _verb("write", last, sure=False)
            return _verb("read", word, sure=word not in ("extract", "translate", "classify", "recall"))
        if word in known.WRITE_VERBS or (word == "update" and (at == 0 or last not in _READS)):
            if word == "add" and set(words[1:]) <= {"numbers", "two", "integers", "ints"}:
                return _Guess("read" if words[1:] else "opaque", "it may only do arithmetic", sure=False)
            if word in known.NAMES_OF_THINGS and word != last:
                if last in ("get", "describe", "lookup", "search") or (last == "list" and (at or word != "set")):
                    return _verb("read", last, sure=False)
                if last in known.READ_NOUNS and word != "set":
                    return _either_way(word)
            if word in ("connect", "join", "follow", "make") and at < len(head) - 1 and _has_plain_verb(head[at + 1 :]):
                continue
            return _verb("write", word)
        if word in known.LIKELY_READ_VERBS and (guess := _likely_read(word, head[:at], head[at + 1 :])):
            return guess
    return None


def _has_plain_verb(words: _Words) -> bool:
    return any(word in known.READ_VERBS or word in known.WRITE_VERBS or word == "list" for word in words)


def _likely_read(word: str, before: _Words, after: _Words) -> _Guess | None:
    plain_writes = {"create", "delete", "add", "remove", "insert", "replace", "append", "set", "update", "rename"}
    if word != "check" and after and after[-1] in plain_writes:
        return None  # `list_item_delete`
    if after and word not in ("check", "list", "search", "count", "validate", "verify") and after[0] in plain_writes:
        return None  # `monitor_create_alert`
    if word == "list" and after[:1] in (("add",), ("remove",), ("append",), ("subscribe",), ("unsubscribe",)):
        return None
    if before and before[0] in _WRITES | known.NOUN_VERBS:
        # `order_list` and `email_search_messages` read. `schedule_scan` and `share_list` may not.
        if word not in ("list", "search", "count", "query", "view") or before[0] in ("share", "start", "copy"):
            return None if before[0] in _WRITES and word != "check" else _either_way(before[0])
    elif before and before[0] in known.VAGUE_VERBS and word not in ("search", "query", "list"):
        return None
    if word in ("plan", "select", "load", "track", "watch", "audit", "score", "sort", "monitor") and after:
        return _verb("read", word, sure=False) if word in ("load", "track", "plan") else _either_way(word)
    if word in ("plan", "load", "track", "score") and before:
        return _either_way(word)  # it may be the object of a verb that is not known, as in `tender_load`
    return _verb("read", word, sure=word in ("search", "count", "view", "look"))


def _either_way(word: str) -> _Guess:
    return _Guess("opaque", f'"{word}" in its name may or may not be a write', sure=False)


def _vague_verb(words: _Words) -> _Guess | None:
    at = next((at for at, word in enumerate(words) if word in _VERBS), None)
    if at is None or words[at] not in known.VAGUE_VERBS:
        return None
    # In `tickets.open` the object comes first.
    verb, objects = words[at], _head(words[at:])[1:] or (words[:at] if words[at] == "open" else ())
    if objects and objects[-1] in known.READ_NOUNS and verb in ("build", "run", "call", "test", "process", "pull"):
        return _Guess("read", f'its name ends in "{objects[-1]}"', sure=False)
    writes_things = verb not in ("review", "test", "render", "format", "download", "export", "pull", "ask", "prepare")
    if writes_things and objects and (objects[-1] in known.WRITTEN_THINGS or objects == ("pull", "request")):
        return _Guess("write", f'its name has "{verb}" and "{objects[-1]}"', sure=False)
    if verb in ("convert", "open", "resolve", "format") and objects and objects[-1] in known.READ_THINGS - {"file"}:
        return _Guess("read", f'its name has "{verb}" and "{objects[-1]}"', sure=False)
    return _either_way(verb)


def _noun_or_verb(words: _Words) -> _Guess | None:
    head = _head(words)
    last = head[-1]
    verbs = [word for word in head if word in known.LIKELY_WRITE_VERBS or word in known.NOUN_VERBS]
    takes_any_object = {"change", "upload", "share", "sync", "copy", "record", "log", "store", "import", "correct"}
    if last in known.READ_NOUNS and (len(head) > 1 or not verbs):
        # A vendor's name may come before the verb.
        first = verbs[0] if verbs and verbs[0] != last else head[0]
        if first in takes_any_object and (first == head[0] or last in known.WRITABLE_NOUNS):
            return _verb("write", first, sure=False) if last not in ("history", "log") else _either_way(first)
        may_be_object = first in verbs and last in known.WRITABLE_NOUNS
        if may_be_object or head[0] in ("post", "report", "request", "email", "text"):
            return _either_way(first)
        return _Guess("read", f'its name ends in "{last}"', sure=False)
    if likely := next((word for word in verbs if word in known.LIKELY_WRITE_VERBS), None):
        return _verb("write", likely, sure=likely == head[0] and len(words) > 1 and likely != "capture")
    if not verbs:
        return None
    has_object = verbs[0] != words[-1] and last not in known.EITHER_WAY_NOUNS
    return _verb("write", verbs[0], sure=False) if has_object else _either_way(verbs[0])


def _prefixed_verb(words: _Words) -> _Guess | None:
    """`relabel`, `unbook`: doing a write again, or undoing it."""
    for word in _head(words):
        if word.startswith(("re", "un", "de")) and len(word) > 5 and word[2:] in _WRITES | known.NOUN_VERBS:
            return _verb("write", word, sure=False)
    return None


def _run_together(words: _Words) -> _Guess | None:
    """`sendemail`, `getuser`: a name with no word breaks."""
    for verb in ("create", "update", "delete", "remove", "insert", "send", "write", "get", "search", "fetch"):
        if len(words) == 1 and words[0].startswith(verb) and len(words[0]) >= len(verb) + 4:
            return _verb("read" if verb in _READS else "write", verb, sure=False)
    return None


_NAME_RULES: Final[tuple[Callable[[_Words], _Guess | None], ...]] = (
    _handover,
    _conversation,
    _rehearsal,
    _open_ended,
    _phrasal_verb,
    _joined_verbs,
    _question,
    _plain_verb,
    _vague_verb,
    _noun_or_verb,
    _prefixed_verb,
    _run_together,
)


def _promises_to_read(description: str) -> bool:
    text = description.lower().replace("-", " ")
    promises = ("read only", "readonly", "only select", "select only", "a select query", "no side effects")
    return any(promise in text and f"not {promise}" not in text for promise in promises)


def _from_description(description: str) -> _Guess | None:
    words = _split(_SENTENCE_END.split(description.strip(), maxsplit=1)[0])
    # Only the opening word can be trusted to be the verb: in "Current order book", "order" is not one.
    at = next((at for at, word in enumerate(words) if word not in _PREAMBLE and not _is_adverb(word)), None)
    verb = None if at is None else _base_form(words[at])
    if verb not in known.WRITE_VERBS and _promises_to_read(description):
        return _Guess("read", "its description says that it only reads")
    if at is None:
        return None
    rest = words[at + 1 :]
    if verb is None or verb in _GENERIC_VERBS:
        for things, why in ((known.BROWSERS, "drives a browser or a screen"), *_OPEN_ENDED):
            named = things.intersection(words[at : at + 5]) - {"api", "requests", "code" if verb == "send" else ""}
            if named:
                return _anything(f"its description says that it {why}")
    if verb is None or (rest[:1] == ("of",) and verb not in _READS):
        return _Guess("read", f'its description opens with "{words[at]}"') if words[at] in known.READ_NOUNS else None
    if verb in ("transfer", "hand") and known.PEOPLE.isdisjoint(rest) and not known.AGENTS.isdisjoint(rest):
        return _anything("its description says that it hands work to an agent")
    return _from_opening_verb(verb, rest)


def _from_opening_verb(verb: str, rest: _Words) -> _Guess | None:
    if verb == "give":
        return None  # as often a credit or a permission as an answer
    gives = verb in ("return", "report") and known.WRITTEN_THINGS.isdisjoint(rest[:4])
    gives = gives or (verb == "return" and rest[:1] == ("the",))
    if verb == "add" and not {"numbers", "integers"}.isdisjoint(rest[:3]):
        return _Guess("read", "its description says that it does arithmetic")
    if rest and (verb, rest[0]) in _PHRASAL_WRITES:
        return _described("write", f"{verb} {rest[0]}")
    if not gives and (verb in _WRITES or verb in known.NOUN_VERBS):
        return _described("write", verb)
    for joint, word, following in zip(rest, rest[1:], (*rest[2:], ""), strict=False):
        second = _base_form(word) if joint in ("and", "or", "then") else None
        is_verb = following in ("a", "an", "the", "it", "them") and second not in ("return", "report")
        if second and (second in known.WRITE_VERBS or (is_verb and second in _WRITES | known.NOUN_VERBS)):
            # "List or delete" is a choice among several jobs.
            return _described("write", second) if joint != "or" or verb in ("get", "find") else _MIXED
    return _described("read", verb) if gives or verb in _READS else None


def _described(purpose: Purpose, verb: str) -> _Guess:
    return _Guess(purpose, f'its description has the verb "{verb}"')


def _is_adverb(word: str) -> bool:
    return word.endswith("ly") and word not in _VERBS


def _base_form(word: str) -> str | None:
    """The known verb that `word` is a form of: "sends", "modifies", "saving", "setting"."""
    forms = [word]
    if word.endswith("s"):
        forms += [word[:-1], word[:-2], word[:-3] + "y"]
    elif word.endswith("ing"):
        forms += [word[:-3], word[:-3] + "e", word[:-4]]
    return next((form for form in forms if form in _VERBS or form == "hand"), None)
