"""Holds span records until their turn is complete, and evicts the records of turns that never complete."""
