"""Claude Code, except that a full context window never stops the work."""
