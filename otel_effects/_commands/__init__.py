"""The `otel-effects` commands. `cli` parses the command line, and `shared` holds what several commands use."""
