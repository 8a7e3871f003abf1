"""Judge the turns in trace files and ledgers, and report them as text, JSON, CSV or HTML."""
