"""Recognises the words in which a harness tells the model that the user did not allow a call.

Only the start of a text is read, since a file or a log that a tool printed may hold the same words further on. A
pattern sees lower-case text with spaces for underscores. A test checks that each example matches its own row.
"""

from typing import Final

from otel_effects._classify.patterns import Phrase, any_of, lazy

# For a convention that records a refusal as a flag, and not in words.
DECLINED: Final = "The tool call was denied."

_OPENING: Final = 240

_USER: Final = r"(?:the |a )?(?:user|human|operator|reviewer|approver)"
_SAID_NO: Final = any_of("rejected denied declined refused skipped disallowed vetoed")
_NOT_ALLOWED: Final = rf"(?:{_SAID_NO}|not {any_of('approved allowed permitted confirmed authori[sz]ed granted')})"
_DETERMINER: Final = r"(?:(?:the|this|that|your) )?"
_CALL: Final = any_of(
    "tool function call execution action operation command edits? changes? patch write approval confirmation "
    "elicitation permission(?!~to~(?!use|run|execute|call))"
)
_CALL_IS: Final = (
    rf"{_DETERMINER}(?:[a-z]{{2,12}} )?{_CALL}(?: {_CALL}| use)?(?: (?:for |to )?[\"'`][^\"'`\n]{{1,80}}[\"'`])? "
    r"(?:was |were |is |has been )?"
)
# "By user approval settings" is a policy, and "by user 7" or "by the reviewer" is a record's history.
_BY_USER: Final = rf"by {_USER}(?<!reviewer)(?!'s| (?:approval|settings?|config\w*|polic\w*|rules?|hooks?|\d))"
_END: Final = r"(?= ?(?:$|[.:;,!<\])\n—]|- ))"
_POLICY: Final = r"\b(?:polic|sandbox|hook|guardrail|rules?\b|40[13]\b)"

# fmt: off
DECLINE_PHRASES: Final = tuple(map(Phrase._make, (
    ("will not have it", "The user doesn't want to proceed with this edit.",
     rf"{_USER} (?:doesn't|does not|did not|didn't) want to (?:proceed|take this|run|continue)"),
    ("turned it down", "User rejected the call to send_email",
     rf"{_USER} (?:has |explicitly )?{_SAID_NO} (?:{_DETERMINER}(?:[a-z]{{2,12}} )?{_CALL}"
     r"|to (?:run|approve|allow|proceed|confirm|execute|continue))"),
    # An execution that was cancelled may have begun.
    ("called it off", "The user cancelled this action",
     rf"{_USER} (?:has )?(?:cancell?ed|aborted) {_DETERMINER}{_CALL}(?<!execution)(?! execution)"),
    ("gave no leave", "The operator did not approve it",
     rf"{_USER} (?:did not|didn't|has not|does not) {any_of('approved? allow permit confirm authori[sz]e')}"
     rf"(?:{_END}| it| this| {_DETERMINER}{_CALL})"),
    ("chose otherwise", "The user chose not to run it",
     rf"{_USER} (?:chose|opted|decided|has declined) (?:to (?:skip|reject|deny)|not to)"),
    ("turned it down", "User declined.", rf"{_USER} declined{_END}"),
    ("turned down by", "Edit rejected by the user", rf"(?:{_CALL_IS})?{_NOT_ALLOWED} {_BY_USER}"),
    ("called off by", "Tool call cancelled by user",
     rf"{_CALL_IS}(?<!execution )(?<!execution was )(?:cancell?ed|aborted) {_BY_USER}"),
    # Frameworks use these defaults for an approval that was not given.
    ("no approval", "Tool execution was not approved.",
     rf"{_DETERMINER}tool(?: call| execution| use| call execution| [\"'`][^\"'`\n]{{1,80}}[\"'`]) "
     rf"(?:was |is |has been )?(?:rejected|denied|declined|not approved){_END}(?!.{{0,200}}{_POLICY})"),
)))
# fmt: on

# What a harness puts in front: a tag, a note in brackets, or a label that ends in a word of failure.
_LEAD_IN: Final = (
    r"(?:<[a-z ]{1,20}>\s{0,4}|\[[^\[\]\n]{1,120}\]\s{0,4}|error [^:\n]{1,80}: |[a-z. ]{0,40}"
    + any_of("error exception reason result rejected denied declined cancell?ed aborted skipped failed")
    + r"(?: -?\d{1,5})?:\s{1,4}){0,3}\[?"
)
_DECLINED = lazy(*(phrase.pattern for phrase in DECLINE_PHRASES), before=_LEAD_IN, after=r"(?!\w)")
# These count only in an error. As a result, they may be the success of `reject_user` or `cancel_request`.
_DECLINED_IN_ERROR = lazy(
    rf"{_USER} (?:has )?(?:{_SAID_NO}|cancell?ed|aborted)(?:{_END}| {_DETERMINER}request)",
    rf"(?:{_DETERMINER}request (?:was )?)?(?:{_NOT_ALLOWED}|cancell?ed) {_BY_USER}",
    before=_LEAD_IN,
    after=r"(?!\w)",
)
_NAMES_A_POLICY = lazy(_POLICY)
_SIGNS: Final = ("user", "tool", "human", "operator", "reviewer", "approver")


def is_declined(text: str, *, has_failed: bool = False) -> bool:
    """Whether the text opens by saying that the user did not allow the call. `has_failed`: it is an error's text."""
    opening = text[:_OPENING].lower()
    for sign in _SIGNS:
        if sign in opening:
            opening = opening.lstrip().replace("_", " ").replace("’", "'")
            return bool(_DECLINED().match(opening) or (has_failed and _DECLINED_IN_ERROR().match(opening)))
    return False


def names_a_policy(text: str) -> bool:
    return _NAMES_A_POLICY().search(text[:_OPENING].lower()) is not None
