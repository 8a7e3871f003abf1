"""The six receipts. Each is a pure function of the twins' evidence."""
