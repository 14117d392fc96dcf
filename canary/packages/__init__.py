"""From a folder, an sdist or a requirement to a wheel, and what that wheel holds."""
