"""Probes: they read the state back after a write, and compare it with what the write intended."""
