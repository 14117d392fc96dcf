"""A library's API, read from its files: how it changed, and whether code still fits it."""
