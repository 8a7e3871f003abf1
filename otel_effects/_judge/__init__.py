"""Judge: a complete turn and its claims in, one verdict out. Pure. `table.py` holds the verdict table."""

from otel_effects._judge.judge import judge

__all__ = ["judge"]
