"""From exact pins to an outcome per test."""
