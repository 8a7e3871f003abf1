"""`otel-effects recheck`: from a ledger to the records that are still wrong. It only reads.

writes    which of a ledger's writes failed without the user being told
later     whether a later write has replaced one
reading   reads each one's record with the configured probe
command   the flags, and the list as a table, CSV or JSON
"""
