"""The ledger: verdicts as JSON Lines. docs/findings.md describes the format, and every later release must open it."""

# The first key of every line, with the format's version as its value.
MARKER = "otel_effects_ledger"
VERSION = 1
