"""Claude Code, except that a full context window never stops the work."""

PLUGIN = "wrapclaude"  # the name under which Claude Code knows our mod and our hooks
