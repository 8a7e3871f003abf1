"""The six receipts of a pair. A receipt is one check on the recovery, with the evidence for its answer.

Each is a pure function of the two runs, and answers `done` (passed), `not_done` (failed) or `unknown`.
"""
