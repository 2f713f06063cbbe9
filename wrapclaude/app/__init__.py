"""A running wrapclaude: the launch, the loop that feeds the core, and the effects that the core asks for."""
