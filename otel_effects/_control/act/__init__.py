"""`@act`: retries a write only when that is safe, and resolves an unknown result by reading the state."""
