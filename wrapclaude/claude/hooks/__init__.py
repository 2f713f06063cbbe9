"""The hooks link, for a Claude Code without mods."""
