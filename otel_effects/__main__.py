import sys

from otel_effects._commands.cli import main

sys.exit(main())
