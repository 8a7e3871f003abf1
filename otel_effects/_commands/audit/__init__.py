"""`otel-effects audit`: find holes, which are fields that go unrecorded for one group of runs."""
