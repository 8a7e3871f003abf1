"""Settings and general helpers. Nothing here knows about agents."""
