"""Saving a conversation and briefing its successor."""
