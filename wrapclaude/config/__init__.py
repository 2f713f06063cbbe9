"""The policy: what it may say, where it comes from, and which parts need trust."""
