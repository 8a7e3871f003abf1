"""The names, closed word lists and records that every other folder uses. It has no logic."""
