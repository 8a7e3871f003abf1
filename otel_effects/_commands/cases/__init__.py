"""Regression cases: findings as files, and the replay that the pytest plugin runs."""
