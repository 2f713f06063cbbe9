"""The mod link: a small plugin inside Claude Code, and the Python that it talks to."""
