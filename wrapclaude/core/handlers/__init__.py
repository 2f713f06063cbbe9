"""What is done at each event. A handler takes the State and the event, and returns actions and effects."""
