"""Upload the files that passed the gates."""
