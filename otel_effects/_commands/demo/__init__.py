"""A scripted agent, a real service for it to write to, and an incident."""
