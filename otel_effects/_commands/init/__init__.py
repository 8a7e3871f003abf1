"""`otel-effects init`: drafts a configuration file.

`openapi` and `traces` find a service's endpoints, and `rest` pairs each that writes with one that reads. `mcp_tools`
does the same for an MCP server. Each gives a `Draft` for every write, and `render` writes those as YAML.
"""
