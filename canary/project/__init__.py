"""What the user has: settings, files, lock and the subject under test."""
