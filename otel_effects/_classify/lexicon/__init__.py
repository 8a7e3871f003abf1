"""The English vocabulary used to read both tool names and claims."""
