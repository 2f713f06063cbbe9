"""Claude Code, except that a full context window never stops the work."""

PLUGIN = "wrapclaude"  # the name under which Claude Code knows our mod and our hooks
RECALL_TOOLS = (f"mcp__{PLUGIN}__recall", f"mcp__plugin_{PLUGIN}_{PLUGIN}__recall")  # from the mod, and by MCP
CONTEXT_TOOLS = (f"mcp__{PLUGIN}__context", f"mcp__plugin_{PLUGIN}_{PLUGIN}__context")
