"""Noticing that the user has turned to another topic. Start at `tracker.py`."""

from wrapclaude.core.topics.question import NEW_TASK, Question
from wrapclaude.core.topics.tracker import Shift, Topics

__all__ = ["NEW_TASK", "Question", "Shift", "Topics"]
