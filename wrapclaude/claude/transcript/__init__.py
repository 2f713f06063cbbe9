"""Claude Code's transcript rows, read into entries."""
