"""Holds span records until their turn is complete, and evicts those whose turn never is."""
