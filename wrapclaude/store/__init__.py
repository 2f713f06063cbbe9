"""What wrapclaude keeps on disk, and what it asks of git."""
