"""The supervisor's helpers in a live session: what is shown, asked, run and logged."""
