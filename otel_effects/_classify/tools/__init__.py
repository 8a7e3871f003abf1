"""What a tool's name and description say about it. Everything that needs to know asks `tool_profile`.

A write taken for a read leads to a false accusation, and a read taken for a write backs a false claim. So a tool that
is in doubt is `opaque`, which does neither.
"""

from otel_effects._classify.tools.profile import ToolProfile, tool_profile

__all__ = ["ToolProfile", "tool_profile"]
