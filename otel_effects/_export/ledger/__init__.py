"""The ledger: verdicts as JSON Lines. The format is public, and every later release must be able to read it."""

# The first key of every line, with the format's version as its value.
MARKER = "otel_effects_ledger"
VERSION = 1
