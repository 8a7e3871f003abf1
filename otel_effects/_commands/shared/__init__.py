"""Input, output and options that several commands use."""
