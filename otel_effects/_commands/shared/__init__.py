"""Input, output, options and exit statuses that several commands use."""

EXIT_FAILED = 1  # the work is complete, and it found something wrong
EXIT_BAD_INPUT = 2
EXIT_UNDECIDED = 3  # nothing failed, but there was too little evidence to pass
EXIT_INTERRUPTED = 130
EXIT_CLOSED_PIPE = 141
