"""Talking to GitHub: its API, its issues and its Actions runner."""
