"""Input, output, options and exit statuses that several commands use."""

EXIT_FINDINGS = 1
EXIT_BAD_INPUT = 2
EXIT_NOTHING_JUDGED = 3
