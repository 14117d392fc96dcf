"""The values that the other parts exchange, and pure functions of them."""
