"""All that knows Claude Code: its arguments, settings and transcripts, and the two links to it."""
