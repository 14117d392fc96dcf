"""Searches over releases and packages. They run nothing themselves: a lab answers for them."""
