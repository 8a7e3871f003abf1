"""Builds a `Turn` from the span records of one complete turn.

`split` divides a tree of records into turns. `assembler` then takes each through these steps, a module for each:
`tree`, `final_response`, `ending`, `calls`, `requested_calls` and `claim`.

Every list of records here has parents before their children, with `parent` set.
"""
