"""Find holes in a record of runs: sources -> tally -> holes (and truth) -> text or JSON. See docs/audit.md."""
