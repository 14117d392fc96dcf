"""Blame for a cell that cannot be installed. Its probes run no tests."""
