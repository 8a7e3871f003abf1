"""Whether two calls are one operation, and which of a call's arguments is its target."""
