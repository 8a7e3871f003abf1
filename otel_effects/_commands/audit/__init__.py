"""Find holes in a record of runs: sources -> counter -> holes (and truth) -> output. See docs/commands/audit.md."""
