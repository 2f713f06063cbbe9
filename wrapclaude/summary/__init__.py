"""What a new context is told, built from a History. No I/O."""
