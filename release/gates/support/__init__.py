"""Hold what the gates share. No module here is a gate."""
