"""Test a Python library against the releases of its dependencies that its users get."""

__version__ = "0.1.0"
