"""Runs conventions, join and judge in order, for any source of spans."""
