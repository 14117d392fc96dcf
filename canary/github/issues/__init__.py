"""Keeping one GitHub issue per cause."""
