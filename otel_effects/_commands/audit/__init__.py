"""Find holes in a record of runs: sources -> counter -> holes (and truth) -> text or JSON. See docs/audit.md."""
