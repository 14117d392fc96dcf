"""The entry points through which `release` gets work done.

There is one for each subject, so that a command loads only what it uses.
"""
