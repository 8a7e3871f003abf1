"""The door for trace files and ledgers, and what it shows."""
