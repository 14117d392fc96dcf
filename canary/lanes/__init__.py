"""Which cells to run, and what to compare them with."""
