"""Regression cases: findings as files, and the replay that the pytest plugin runs."""

# The first key of every case, with the format's version as its value.
MARKER = "otel_effects_case"
VERSION = 1
