"""Plumbing that any program needs: errors, processes, threads, files and wording."""
