"""From requirements to exact pins: indexes, interpreters and uv."""
