"""Reads the content that some instrumentations put on log records, and not on spans."""

_DETAILS = "gen_ai.client.inference.operation.details"
_CHOICE = "gen_ai.choice"
_ROLES = {f"gen_ai.{role}.message": role for role in ("user", "assistant", "tool")}
_CLAUDE_SCOPE = "com.anthropic.claude_code"
_CLAUDE_EVENTS = frozenset({"user_prompt", "assistant_response", "tool_result"})


def is_content_event(name: str, scope: str) -> bool:
    """Whether log records with this event name are read. Sources ask first, so that other logs cost little."""
    if name in _ROLES or name in (_DETAILS, _CHOICE):
        return True
    return scope.startswith(_CLAUDE_SCOPE) and name.removeprefix("claude_code.") in _CLAUDE_EVENTS
