"""From a red cell to the releases that caused it."""
