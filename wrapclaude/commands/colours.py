"""Apart from shared.py, so that `ctx status` does not import what reads a policy."""

LEVEL_COLOURS = {"green": "green", "yellow": "yellow", "orange": "dark_orange", "red": "red"}  # as rich names them
