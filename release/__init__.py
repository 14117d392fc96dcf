"""Gates for a release, and publishing what passed them."""
