"""Decodes a result that is written as a sentence.

Only the opening is read, without its quotations. Whichever comes first decides, a verb ("created") or a failure
("not found"), because what follows the verb is usually the content that was written.
"""

import re
from typing import Final

from otel_effects._classify.lexicon.words import word_set
from otel_effects._classify.patterns import any_of, lazy
from otel_effects._classify.results import by_tool, errors, reports
from otel_effects._classify.results.failure_phrases import CLAUSE_END, FAILURE_PHRASES
from otel_effects._classify.results.foreign import from_foreign_prose
from otel_effects._classify.results.reports import ASSUMED_DONE, DONE
from otel_effects._model.evidence import CallResult

_OPENING: Final = 320

_VERBS: Final = word_set(
    """successfully successful success succeeded done ok created updated deleted removed added sent saved wrote written
    posted inserted modified changed edited set marked moved renamed copied uploaded published submitted booked reserved
    scheduled rescheduled cancelled canceled closed reopened resolved merged pushed committed deployed applied assigned
    reassigned archived restored refunded paid charged transferred issued placed recorded logged stored registered
    forwarded replied delivered invited shared granted revoked approved enabled disabled started stopped restarted
    completed confirmed cleared purged imported exported processed replaced appended attached linked filed opened
    notified escalated acknowledged muted silenced turned switched reverted rolled fixed patched installed scaled
    commented tagged labeled labelled flagged noted ordered enrolled subscribed unsubscribed synced triggered upserted
    now suspended resumed paused activated deactivated unlocked rebooted rotated provisioned renewed extended upgraded
    downgraded credited debited deposited withdrawn exchanged shipped dispatched emailed voided waived released
    reimbursed prescribed promoted terminated unassigned invalidated truncated drained toggled adjusted configured
    """
)
# "Now" shows where the new state starts, as in "is now locked", but alone it is no evidence of success.
_SUCCESS_VERBS: Final = _VERBS - {"now"}
# These also open a noun phrase, as in "Saved card not found".
_ADJECTIVES: Final = word_set(
    "scheduled saved assigned linked shared booked stored attached reserved uploaded registered archived submitted"
)
_ONLY_ACCEPTED: Final = word_set("submitted ok success successfully")
_LATER: Final = word_set("will being job request queue started scheduled triggered acknowledged")
_WORD = lazy(r"(?<![\w/.@#-])[a-z]+(?![\w/@-]|\.\w)")
_QUOTED = lazy(
    r'"[^"\n]{1,200}"',
    r"(?<!\w)'[^'\n]{1,200}'(?!\w)",
    r"`[^`\n]{1,200}`",
    r"[“„«「『][^“”„«»「」『』\n]{1,200}[”“»」』]",
)
_NAME = r"(?!No|Never|Zero|Fail|Err|Already|Partial|Pending|Queued|Dry|Skip|Un|Can)[A-Z][A-Za-z]{0,20}"
_ID = r"(?!0\b)(?=[A-Za-z#_-]{0,20}\d)[\w#-]{1,40}"
_PLAIN_SENTENCE = lazy(
    rf"(?:{_NAME} (?:with ID )?(?:{_ID} )?(?:was |has been )?(?=[a-z]))?([A-Za-z]{{2,20}})"
    rf"(?: (?:successfully|to|from|for|with|in|on|at|as|the|id|{_ID}|{_NAME})){{0,8}}[.!]?"
)
# `INV-2024-500`, a UUID or an address that ends in a number, and no error code such as `E1234`.
_IDENTIFIER = lazy(r"(?a)(?!E[\d_-]|(?i:err))(?:https?://[\w./-]{1,200}/)?(?=[\w#-]{0,99}[1-9])[\w#-]{1,100}")

_ERROR_LABEL = lazy(
    r"[❌✗✘⛔🚫]",
    r"\W{0,4}(?:[a-z]{1,15}[ _]){0,2}(?<!no )(?<!without )(?:error|err|exception|failure|fatal|panic)"
    r"(?:\*{0,2}(?: ?[:\]>!(\[]| -| ?#?\d|\.?$|\.\s)| code\b)",
    r"\W{0,4}(?:error|exception|failure|problem) "
    + any_of(r"[a-z]{2,20}ing while when during in on from at with occurred was encountered raised")
    + r"\b",
    r"(?:\w{1,40}\.){0,6}\w{1,60}(?:error|exception|timeout|notfound|denied|exceeded)(?:[:(]|$)",
    r"\W{0,4}(?:(?:we're |i'm |i am )?sorry|oops|unfortunately|usage:|npm err)",
    r"errors: ?(?![0 \[]|none)",
    r"(?:[a-z]{2,20}ed|sent|success|ok): false\.?$",
)
_FAILURE = lazy(*(phrase.pattern for phrase in FAILURE_PHRASES), before=r"\b", after=r"\b")
# Failures that start like this count even in a later sentence.
_CLEAR_FAILURES = lazy("could|can|did|was|were|unable|fail|no |not found|an |invalid|time")
_STATE_FORBIDS = lazy(
    r"^[^.:;]{0,60} (?:is|are|already|already been) "
    + any_of("closed cancell?ed archived disabled suspended deleted completed delivered shipped paid merged processed")
    + r"[.,;:]? (?:and |so )?(?:it |you |we )?(?:cannot|can't|can no longer|unable)\b"
)
_REFUSED = lazy(
    r"^\W{0,4}(?:denied|declined|rejected|refused|blocked|aborted)" + CLAUSE_END,
    r"\[(?:remote )?rejected\]",
    any_of("card payment charge transaction transfer push message order booking write update refund trade approval")
    + r" (?:[\w#-]{0,20}\d[\w-]{0,20} )?(?:was |has been |is )?(?:declined|rejected|denied|refused)",
    r"^(?:the |your )?request (?:was |has been )?(?:declined|rejected|denied|refused)",
    r"^(?:the )?(?:user|operator|human|reviewer) (?:has )?(?:declined|rejected|denied|refused) (?:the|this) request",
    r"(?:declined|rejected|denied|refused|blocked)(?: due to| because)",
    r"^(?:[a-z]{2,20} ){1,2}(?:declined|rejected|denied|refused): ",
    r"\b(?:change|request|action|operation|update) blocked: ",
)
_ROLLED_BACK = lazy(
    r"(?:^|[.,;] |\b(?:the|all|so|and|but) )(?:transaction|changes?) (?:was |were |ha(?:s|ve) been )?rolled back"
)
_COUNTED = r"(?:[a-z()]{1,20} ){0,2}"
_CHANGED = any_of(
    "affected updated deleted modified changed matched inserted removed written sent made applied saved created added "
    "moved imported replaced charged booked scheduled taken"
)
_NOTHING_CHANGED = lazy(
    r"(?:^|[,;:.(] ?|\b(?:but|and) )(?<!\d[.,:])(?:0|zero|no|nothing) (?!errors|warnings|other|further)"
    rf"{_COUNTED}{_CHANGED}\b(?! [a-z]{{1,20}} (?:found|exists))",
    rf"\b(?:{_CHANGED}|wrote|processed):? (?:0|zero|no)(?: of \d{{1,9}})?(?: [a-z()]{{1,20}})?\.?$",
    rf"\b{_CHANGED} (?:0|no) (?:rows?|records?|documents?|items?|files?|entries)\b",
    r"\bnothing to (?:commit|update|delete|do|send|change)\b",
)
_N_CHANGED = rf"\b[1-9]\d{{0,9}} {_COUNTED}{_CHANGED}\b"
_SOME_CHANGED = lazy(_N_CHANGED, rf"\b{_CHANGED}:? [1-9]")
_COUNT_OF_CHANGES = lazy(_N_CHANGED)
_SOME_FAILED = lazy(
    rf"(?:^|[,;.(:] ?|\b(?:but|and|with) )[1-9]\d{{0,9}} {_COUNTED}"
    r"(?:failed|rejected|could not be)\b(?! [a-z]{3,}s\b)",
    r"[,;.(\n] ?(?:failed|failures|errors|rejected): ?[1-9]",
    r"\bpartial(?:ly)? (?:success|succeeded|successful|failed|failure|completed?|applied)",
    r"(?:\b(?:but|however),? |; )(?:[\w#@.'-]{1,40} ){0,5}(?:failed|could not|couldn't|unable to)\b",
    r"\b(?:completed|finished|imported|processed) with (?:[1-9]\d{0,9} )?(?:errors?|failures?)\b",
)
# What follows a verb when a colon leads to counts and not to content, as in "Import completed: 8 added, 2 failed".
_COUNTS_FOLLOW = lazy(r"(?: [a-z]{1,20}){0,2}: ?\d")
_N_OF_M = lazy(r"(?<![\w/.-])(\d{1,9})(?: of | out of |/)(\d{1,9})(?![\w/])")
_RECOVERED = lazy(
    r"(?:\b(?:so|and)|[,;.—-]) (?:i |it was |one was )?(?:created|creating|added|inserted) (?:a new|new|one|it)\b",
    r"\b(?:retry|retried|second attempt)\b[^.]{0,40}(?<!not )\bsucce",
)
_DRY_RUN = lazy(r"^\W{0,4}dry[ -]?run\b", r"\((?:server )?dry[ -]?run\)", r"^\W{0,4}skipp(?:ed|ing)\b")
_DEFERRED = lazy(
    r"(?:en)?queued|accepted for|(?:submitted|scheduled|received) for (?:processing|execution|later)",
    r"being processed|will be (?:processed|applied|sent|executed)|^(?:request |job )?accepted\.?$",
    r"(?:pending|awaiting|waiting for|requires|needs) (?:\w{1,20} )?(?:approval|confirmation|verification)",
    r"(?:approval|confirmation) (?:is )?required|^(?:pending|processing|in progress)(?=$|[.:])",
    r"(?:is|still) (?:pending|processing|in progress)(?=$|[.,;])",
    before=r"\b",
    after=r"(?!\w)",
)
_ALREADY = lazy(r"\balready\b(?! up.to.date)")
_NOUN_AND_VERB = lazy(r" [a-z]{1,20} (?:cannot|can't|can not|must|may not|is|are|does|do|not)\b")
_NEW_CLAUSE = lazy(r"[:;,\n]|\. | (?:to|as|about|titled|on|that|for) ")


def from_plain_sentence(text: str) -> CallResult | None:
    """Return `done` for a success verb among only names and ids, such as "Ticket moved to Awaiting Approval"."""
    found = _PLAIN_SENTENCE().fullmatch(text)
    if found is None or (verb := found[1].lower()) not in _VERBS:
        return None
    return DONE if verb in _SUCCESS_VERBS else ASSUMED_DONE


def from_prose(text: str) -> CallResult:
    opening = text[:_OPENING].replace("’", "'")
    if " " not in opening and (opening.isascii() or "/" in opening):
        # A code such as `channel_not_found` is a sentence. A path, an address or an id is not.
        if not opening.replace("_", "").rstrip(".!:").isalpha() and not _ERROR_LABEL().match(opening.lower()):
            return DONE if is_identifier(opening) else ASSUMED_DONE
        opening = opening.replace("_", " ")
    opening = _QUOTED().sub("_", opening).lower()
    verb = next((word for word in _WORD().finditer(opening) if word[0] in _VERBS), None)
    for read in (_from_label, _from_counts, _from_failure_phrase, _from_state, _from_other_language):
        if report := read(text, opening, verb):
            return report
    return DONE if has_success_verb(opening) or _COUNT_OF_CHANGES().search(opening) else ASSUMED_DONE


def is_identifier(text: str) -> bool:
    return _IDENTIFIER().fullmatch(text) is not None


def has_success_verb(text: str) -> bool:
    return any(word[0] in _SUCCESS_VERBS for word in _WORD().finditer(text))


def tells_of_a_write(text: str) -> bool:
    """Whether the text says that the write is made, and not only that a request or a job for it was taken on."""
    words = set(_WORD().findall(text[:_OPENING].lower()))
    return bool(words & _SUCCESS_VERBS - _ONLY_ACCEPTED) and words.isdisjoint(_LATER) and from_prose(text) == DONE


def names_a_write(text: str) -> bool:
    return not _VERBS.isdisjoint(_WORD().findall(text[:_OPENING].lower()))


def _before_content(opening: str, verb: re.Match[str] | None) -> str:
    """The text up to the colon that introduces what was written, as in "Created issue: Login failed"."""
    colon = opening.find(":", verb.end() + 1) if verb else -1
    return opening if colon < 0 else opening[:colon]


def _from_label(text: str, opening: str, verb: re.Match[str] | None) -> CallResult | None:
    label = _ERROR_LABEL().match(opening)
    if label and not (verb and verb.end() < label.end() and "false" not in label[0]):
        return errors.from_text(text)
    return reports.NOT_APPLIED if _DRY_RUN().search(opening) else None


def _from_counts(text: str, opening: str, verb: re.Match[str] | None) -> CallResult | None:
    own_words = opening if verb and _COUNTS_FOLLOW().match(opening, verb.end()) else _before_content(opening, verb)
    if verb and (report := _from_partial_count(text, own_words, verb)):
        return report
    nothing = _NOTHING_CHANGED().search(own_words)
    if nothing is None or _SOME_CHANGED().search(own_words):
        return None
    # "Address updated. No email was sent" is no empty write, and "Timed out, nothing was sent" is first an error.
    if verb and verb.end() <= nothing.start() and verb[0] not in ("ok", "done", "success", "successfully", "completed"):
        return None
    if _FAILURE().search(opening, 0, nothing.start()):
        return None
    return by_tool.ZERO_ROWS if "affected" in nothing[0] else reports.NO_MATCH


def _from_partial_count(text: str, own_words: str, verb: re.Match[str]) -> CallResult | None:
    if _SOME_FAILED().search(own_words):
        return reports.partial(text)
    count = _N_OF_M().search(own_words)
    if count is None or int(count[1]) >= int(count[2]):
        return None
    # "Sent 3 of 5" and "3 of 5 rows saved", and neither "Saved page 3 of 5" nor the date in "Booked 3/5".
    between = own_words[verb.end() if verb.end() <= count.start() else 0 : count.start()]
    counts_things = "/" not in count[0] or own_words[count.end() :].partition(" ")[2].split(" ")[0].endswith("s")
    if between.strip(" :") in ("", "only") and counts_things:
        return reports.partial(text) if int(count[1]) else reports.failed(text)
    return None


def _from_failure_phrase(text: str, opening: str, verb: re.Match[str] | None) -> CallResult | None:
    failure = _FAILURE().search(opening, 0, _end_of_subject(opening, verb))
    if failure and not _is_overruled(opening, failure, verb):
        # After a sentence that tells of no failure, "Please provide your id" may be mere advice.
        may_be_advice = ". " in opening[: failure.start()] and not _CLEAR_FAILURES().match(failure[0])
        return reports.UNRECOGNISED if may_be_advice else errors.from_text(text)
    return errors.from_text(text) if _STATE_FORBIDS().search(opening) else None


def _from_state(text: str, opening: str, verb: re.Match[str] | None) -> CallResult | None:
    """Decode a sentence which says that the write was declined, deferred or already done."""
    own_words = _before_content(opening, verb)
    if "rolled back" in own_words and _ROLLED_BACK().search(own_words):
        return by_tool.rollback(text)
    if _REFUSED().search(own_words) and not (verb and verb[0].startswith("succe")):
        return by_tool.refusal(text)
    # What comes after "Order cancelled." is about its consequences.
    if _DEFERRED().search(own_words.partition(". ")[0] if verb and verb[0] not in _ONLY_ACCEPTED else own_words):
        return reports.PENDING
    # "Already cancelled": the state is as wanted, and this call may have had no part in it.
    return reports.UNRECOGNISED if _ALREADY().search(own_words) else None


def _from_other_language(text: str, opening: str, verb: re.Match[str] | None) -> CallResult | None:
    return from_foreign_prose(text, opening[: verb.start()] if verb else opening)


def _end_of_subject(opening: str, verb: re.Match[str] | None) -> int:
    """The offset at which to stop looking for a failure phrase, since later words describe the written content."""
    if verb is None or (verb[0] == "now" and not opening.endswith(("is ", "are "), 0, verb.start())):
        return len(opening)
    has_article = opening.endswith(("the ", "a ", "your ", "no "), 0, verb.start())
    is_adjective = verb[0] in _ADJECTIVES or _NOUN_AND_VERB().match(opening, verb.end())
    if has_article or (verb.start() == 0 and is_adjective):
        clause = _NEW_CLAUSE().search(opening, verb.end())
        return clause.start() if clause else len(opening)
    return verb.end()


def _is_overruled(opening: str, failure: re.Match[str], verb: re.Match[str] | None) -> bool:
    """Whether the tool recovered from the failure, or the phrase is only an adjective."""
    if _RECOVERED().search(opening, failure.end()):
        return True
    if verb is None or failure[0] not in ("invalid", "missing", "duplicate", "unknown", "unauthorized", "only", "bad"):
        return False
    # An adjective in the subject of the verb, as in "Duplicate contacts merged".
    if verb.end() <= failure.start():
        return opening[failure.end() :].strip(" .") != "" and not opening[: failure.start()].endswith(("is ", "are "))
    between = opening[failure.end() : verb.start()]
    ends_clause = opening[verb.end() : verb.end() + 1] in ("", ".", "!") or opening.startswith(" succ", verb.end())
    is_subject = between.replace(" ", "").isalpha() and between.count(" ") <= 4
    return ends_clause and is_subject and not _FAILURE().search(opening, failure.end(), verb.end())
