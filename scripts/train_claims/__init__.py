"""Rebuilds the weights of the claim reader from the sentences beside this file."""
