"""A drill's results as JSON, as a terminal card and as Markdown."""
