"""Find holes in a record of runs: sources -> counts -> holes (and truth) -> text or JSON."""
