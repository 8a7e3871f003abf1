"""Every heuristic: what a tool is for, what a call reported, which calls are one operation, what a reply claims."""
