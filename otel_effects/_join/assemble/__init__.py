"""Builds a `Turn` from the span records of one complete turn."""
