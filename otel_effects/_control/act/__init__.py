"""Acting on three verdicts: retry only on evidence, resolve doubt by reading, and otherwise stop."""
