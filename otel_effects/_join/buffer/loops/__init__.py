"""Finds the turns of a hand-written loop, whose model calls have no agent's span above them.

Each model call of a loop is a step. A step's input holds the results of the calls that the step before it asked for,
which links the two even when each is a trace of its own. `steps` follows those links, `calls` finds the spans of the
calls in between, `closer` decides when a loop is over, and `counting` whether it is a turn.
"""
