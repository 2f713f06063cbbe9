"""Shortening, quoting and redacting text. No I/O."""
