"""Sends verdicts out: as metrics, log lines, ledger lines and events, and to users' callbacks."""
