"""One file for each agent framework or instrumentation library. The parent package says how to add one."""
