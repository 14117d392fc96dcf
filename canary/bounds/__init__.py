"""The range of each upstream that really works."""
