"""Every decision. Events come in, actions and effects go out, and nothing here has I/O, a clock or a thread."""
