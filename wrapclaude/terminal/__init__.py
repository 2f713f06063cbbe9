"""Running a child in the user's terminal. Nothing here knows about context or handoffs."""
