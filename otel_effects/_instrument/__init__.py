"""`turn()`, `@effect`, `claim()` and probes: they write spans through the OTel API, and never change a result."""
