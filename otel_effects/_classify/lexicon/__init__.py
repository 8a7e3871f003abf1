"""The English words that tool names and claims are both read with."""
