"""From the two releases of a cause to the first bad commit between them."""
