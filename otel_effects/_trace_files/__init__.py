"""Reads the trace files that people have: OTLP, and the exports of trace stores.

`reading` tells a file's format. Each format has one adapter, with a `recognises` and a `read` for one JSON record,
which knows no more of agents than the names of attributes. `foreign` names what no adapter reads.
"""
