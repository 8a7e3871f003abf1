"""Guesses whether a tool writes from its name. The first rule in `_RULES` that has an answer decides."""

from collections.abc import Callable
from itertools import pairwise
from typing import Final

from otel_effects._classify.lexicon import verbs
from otel_effects._classify.lexicon.words import Words, name_words, words_after_namespace
from otel_effects._classify.tools import guess as groups
from otel_effects._classify.tools.guess import MAY_WRITE, RAW_QUERY, READS, VERBS, WRITES, Guess, open_ended
from otel_effects._model.vocabulary import Purpose

_PLAIN_VERBS: Final = verbs.WRITE_VERBS | verbs.READ_VERBS


def guess_by_name(name: str) -> Guess | None:
    words, own = name_words(name), words_after_namespace(name)
    if not groups.BROWSERS.isdisjoint(words[:1] + words[: len(words) - len(own) + 1]):
        looks = not (verbs.READ_VERBS | {"screenshot", "snapshot"}).isdisjoint(own)
        return (
            Guess("read", "it looks at a screen") if looks else open_ended("browser", "it drives a browser or a screen")
        )
    if len(own) == 1 and own[0] in groups.GENERIC_VERBS:
        return _first_answer(words) or _first_answer(own)  # in `shell.run` the namespace says more
    if guess := _first_answer(own):
        return guess
    # A namespace such as `search.` or `deploy__` is often a product's name, so only a plain verb in it counts.
    guess = _first_answer(words)
    return guess if guess and (guess.purpose == "opaque" or not _PLAIN_VERBS.isdisjoint(words)) else None


def _first_answer(words: Words) -> Guess | None:
    return next(filter(None, (rule(words) for rule in _RULES)), None) if words else None


def _by_verb(purpose: Purpose, word: str, *, sure: bool = True) -> Guess:
    return Guess(purpose, f'its name has the verb "{word}"', sure)


def _either_way(word: str) -> Guess:
    return Guess("opaque", f'"{word}" in its name may or may not be a write', sure=False)


def _head(words: Words) -> Words:
    """The words before the first preposition, since the tool's own verb never follows a preposition."""
    return words[: next((at for at, word in enumerate(words) if at and word in groups.PREPOSITIONS), len(words))]


def _first_verb(words: Words) -> str | None:
    return next((word for word in words if word in VERBS), None)


def _handover(words: Words) -> Guess | None:
    """Guess for a tool that hands work to a person or an agent: `transfer_to_human`, `delegate_to_agent`."""
    if {"transfer", "handoff", "hand", "handover", "route", "delegate", "escalate", "connect"}.isdisjoint(words[:2]):
        return None
    if not groups.PEOPLE.isdisjoint(words):
        return Guess("write", "it hands over to a person")
    if "escalate" not in words and not groups.AGENTS.isdisjoint(words):
        return open_ended("agent", "it hands work to an agent")
    is_to_someone = words[:2] in (("transfer", "to"), ("handoff", "to"))
    if is_to_someone and {"account", "savings", "checking", "bank", "wallet", "card"}.isdisjoint(words):
        return open_ended("agent", "it may hand work to an agent", sure=False)
    return None


def _conversation(words: Words) -> Guess | None:
    if words[0] == "ask" and not {"user", "human", "question", "clarification", "followup"}.isdisjoint(words[1:2]):
        return Guess("read", "it asks a question")
    is_answer = words[0] == "final" and words[1:2] in (("answer",), ("result",), ("output",), ("response",))
    return Guess("read", "it gives the agent's answer") if is_answer else None


def _dry_run(words: Words) -> Guess | None:
    return Guess("read", "it is a dry run") if "dryrun" in words or ("dry", "run") in pairwise(words) else None


def _agent_or_editor(words: Words) -> Guess | None:
    """Guess open-ended for a sub-agent or an editor: `research_agent`, `str_replace_editor`."""
    is_an_agent = words[-1] in ("agent", "subagent") and _first_verb(words) in ("research", "search", "plan", "book")
    if is_an_agent or words == ("task",):
        return open_ended("agent", "it hands work to an agent")
    is_editor = words[-1] == "editor" or words[:3] == ("str", "replace", "based")
    return open_ended("action", "it both shows and edits") if is_editor else None


def _runner(words: Words) -> Guess | None:
    """Guess open-ended for a tool that runs whatever it is given: `run_query`, `bash`, `make_request`."""
    verb = _first_verb(words)
    if "query" in words and (words == ("query",) or not groups.DATABASES.isdisjoint(words)):
        return RAW_QUERY if verb in groups.GENERIC_VERBS or verb == "write" else None
    if "query" in words and verb in ("execute", "exec", "run"):
        return RAW_QUERY
    if words[0] == "kubectl":
        has_one_job = len(words) > 1 and verb not in verbs.VAGUE_VERBS
    else:
        has_one_job = verb is not None and verb not in groups.GENERIC_VERBS
    return None if has_one_job else _thing_that_is_run(words, verb)


def _thing_that_is_run(words: Words, verb: str | None) -> Guess | None:
    if words[-1] == "request" and (len(words) == 1 or words[-2] in ("make", "send", "post", "web", "do")):
        return open_ended("http", "it makes any HTTP request")
    if verb is None and words[-1] in groups.READ_NOUNS:
        return None
    objects = set(words)
    if verb in ("send", "post", "make", "start", "launch", "generate", "open", "resolve"):
        # These have an ordinary object in `send_verification_code` and `send_agent_invite`.
        objects = set(words[-2:] if words[-1] in ("request", "call") else words[-1:]) - {"code"}
    for things, runs, why in groups.OPEN_ENDED_THINGS:
        if named := things & objects:
            return open_ended(runs, f"it {why}", sure=verb is not None or words[-1] in named - {"code", "api"})
    return None


def _phrasal_verb(words: Words) -> Guess | None:
    """Guess write for a two-word verb such as `check_in`, but not `check_in_status`."""
    for at, pair in enumerate(pairwise(words)):
        if pair in verbs.PHRASAL_WRITES and VERBS.isdisjoint(words[:at]):
            return None if words[-1] in groups.READ_NOUNS or words[-1] == "stock" else _by_verb("write", " ".join(pair))
    return None


def _skips(words: Words) -> Guess | None:
    """Guess write for a player's `media_next` or `previous_track`, but not `next_meeting` or `get_next_track`."""
    is_of_a_player = not {"media", "track", "song", "player"}.isdisjoint(words) and READS.isdisjoint(
        set(words) - {"track"}
    )
    skip = next((word for word in words if word in ("next", "previous")), None)
    return _by_verb("write", skip, sure=False) if skip and is_of_a_player else None


def _joined_verbs(words: Words) -> Guess | None:
    """Guess write if the second of two joined verbs writes: `get_or_create`, `find_and_replace`."""
    for before, joint, after in zip(words, words[1:], words[2:], strict=False):
        is_write = after in verbs.WRITE_VERBS or after == "update" or (before in READS and after in MAY_WRITE)
        if joint in ("and", "or", "then") and is_write:
            return _by_verb("write", after)
    return None


def _question(words: Words) -> Guess | None:
    """Guess read for a name that is a question or a listing: `is_booked`, `my_orders`."""
    is_a_listing = words[0] in groups.SELECTORS and len(words) == 2 and words[1] not in VERBS
    is_question = words[0] in groups.QUESTION_WORDS or is_a_listing
    return Guess("read", "its name is a question") if is_question and len(words) > 1 else None


def _plain_verb(words: Words) -> Guess | None:
    """Guess from the first verb that plainly reads or writes: `get_order`, `invoice_create`."""
    head = _head(words)
    for at, word in enumerate(head):
        guess = None
        if word in verbs.READ_VERBS:
            guess = _read_verb(word, head[-1])
        elif word in verbs.WRITE_VERBS or (word == "update" and (at == 0 or head[-1] not in READS)):
            guess = _arithmetic(word, words) or _write_verb(at, head)
        elif word in verbs.LIKELY_READ_VERBS and not _is_object_of_a_write(word, head[at + 1 :]):
            guess = _likely_read_verb(word, head[:at], head[at + 1 :])
        if guess:
            return guess
    return None


def _read_verb(word: str, last: str) -> Guess:
    # `find_replace` ends in its verb. `get_result_set` does not.
    if last in ("create", "delete", "replace") and word != "get":
        return _by_verb("write", last, sure=False)
    return _by_verb("read", word, sure=word not in ("extract", "translate", "classify", "recall"))


def _arithmetic(word: str, words: Words) -> Guess | None:
    if word == "add" and set(words[1:]) <= {"numbers", "two", "integers", "ints"}:
        return Guess("read" if words[1:] else "opaque", "it may only do arithmetic", sure=False)
    return None


def _write_verb(at: int, head: Words) -> Guess | None:
    word, last = head[at], head[-1]
    if word in groups.NAMES_OF_THINGS and word != last:
        if last in ("get", "describe", "lookup", "search") or (last == "list" and (at or word != "set")):
            return _by_verb("read", last, sure=False)
        if last in groups.READ_NOUNS and word != "set":
            return _either_way(word)
    # In `amazon_connect_list_users` it is part of a product's name.
    has_later_verb = "list" in head[at + 1 :] or not _PLAIN_VERBS.isdisjoint(head[at + 1 :])
    return None if word in ("connect", "join", "follow", "make") and has_later_verb else _by_verb("write", word)


def _is_object_of_a_write(word: str, after: Words) -> bool:
    """Whether a likely read verb is here a noun beside a write verb: `list_item_delete`, `monitor_create_alert`."""
    writes = {"create", "delete", "add", "remove", "insert", "replace", "append", "set", "update", "rename"}
    if not after or word == "check":
        return False
    if word == "list":
        return after[-1] in writes or after[0] in ("add", "remove", "append", "subscribe", "unsubscribe")
    return after[-1] in writes or (after[0] in writes and word not in ("search", "count", "validate", "verify"))


def _likely_read_verb(word: str, before: Words, after: Words) -> Guess | None:
    first = before[0] if before else None
    if first in MAY_WRITE:
        # `order_list` and `email_search_messages` read. `schedule_scan` and `share_list` may not.
        if word not in ("list", "search", "count", "query", "view") or first in ("share", "start", "copy"):
            return None if first in WRITES and word != "check" else _either_way(before[0])
    elif first in verbs.VAGUE_VERBS and word not in ("search", "query", "list"):
        return None
    if word in ("plan", "select", "load", "track", "watch", "audit", "score", "sort", "monitor") and after:
        return _by_verb("read", word, sure=False) if word in ("load", "track", "plan") else _either_way(word)
    if word in ("plan", "load", "track", "score") and before:
        return _either_way(word)  # it may be the object of a verb that is not known, as in `tender_load`
    return _by_verb("read", word, sure=word in ("search", "count", "view", "look"))


def _vague_verb(words: Words) -> Guess | None:
    """Guess from the object of a vague verb: `process_refund`, `run_diagnostics`."""
    verb = _first_verb(words)
    if verb is None or verb not in verbs.VAGUE_VERBS:
        return None
    at = words.index(verb)
    objects = _head(words[at:])[1:] or (words[:at] if verb == "open" else ())  # in `tickets.open` it comes first
    last = objects[-1] if objects else None
    if last in groups.READ_NOUNS and verb in ("build", "run", "call", "test", "process", "pull"):
        return Guess("read", f'its name ends in "{last}"', sure=False)
    writes_things = verb not in ("review", "test", "render", "format", "download", "export", "pull", "ask", "prepare")
    if writes_things and (last in groups.WRITTEN_THINGS or objects == ("pull", "request")):
        return Guess("write", f'its name has "{verb}" and "{last}"', sure=False)
    if verb in ("convert", "open", "resolve", "format") and last in groups.READ_THINGS - {"file"}:
        return Guess("read", f'its name has "{verb}" and "{last}"', sure=False)
    return _either_way(verb)


def _noun_or_verb(words: Words) -> Guess | None:
    """Guess from what follows a word that may be a noun or a verb: `book_table`, `refund_policy`."""
    head = _head(words)
    found = [word for word in head if word in verbs.LIKELY_WRITE_VERBS or word in verbs.NOUN_VERBS]
    if head[-1] in groups.READ_NOUNS and (len(head) > 1 or not found):
        return _ends_in_a_read_noun(head, found)
    if likely := next((word for word in found if word in verbs.LIKELY_WRITE_VERBS), None):
        return _by_verb("write", likely, sure=likely == head[0] and len(words) > 1 and likely != "capture")
    if not found:
        return None
    has_object = found[0] != words[-1] and head[-1] not in groups.EITHER_WAY_NOUNS
    return _by_verb("write", found[0], sure=False) if has_object else _either_way(found[0])


def _ends_in_a_read_noun(head: Words, found: list[str]) -> Guess:
    """Guess for a name that ends in a noun such as "status". `found` are its words that may be write verbs."""
    last = head[-1]
    first = found[0] if found and found[0] != last else head[0]  # a vendor's name may come before the verb
    takes_any_object = {"change", "upload", "share", "sync", "copy", "record", "log", "store", "import", "correct"}
    if first in takes_any_object and (first == head[0] or last in groups.WRITABLE_NOUNS):
        return _either_way(first) if last in ("history", "log") else _by_verb("write", first, sure=False)
    if (first in found and last in groups.WRITABLE_NOUNS) or head[0] in ("post", "report", "request", "email", "text"):
        return _either_way(first)
    return Guess("read", f'its name ends in "{last}"', sure=False)


def _prefixed_verb(words: Words) -> Guess | None:
    """Guess write for a write verb with the prefix "re", "un" or "de": `relabel`, `unbook`."""
    for word in _head(words):
        if word.startswith(("re", "un", "de")) and len(word) > 5 and word[2:] in MAY_WRITE:
            return _by_verb("write", word, sure=False)
    return None


def _run_together(words: Words) -> Guess | None:
    """Guess from the opening verb of a name with no word breaks: `sendemail`, `getuser`."""
    for verb in ("create", "update", "delete", "remove", "insert", "send", "write", "get", "search", "fetch"):
        if len(words) == 1 and words[0].startswith(verb) and len(words[0]) >= len(verb) + 4:
            return _by_verb("read" if verb in READS else "write", verb, sure=False)
    return None


_RULES: Final[tuple[Callable[[Words], Guess | None], ...]] = (
    _handover,
    _conversation,
    _dry_run,
    _agent_or_editor,
    _runner,
    _phrasal_verb,
    _skips,
    _joined_verbs,
    _question,
    _plain_verb,
    _vague_verb,
    _noun_or_verb,
    _prefixed_verb,
    _run_together,
)
