"""Tools for the agents. Pixeltable stores a tool by its import path, so they need a module."""

import pixeltable as pxt


@pxt.udf
def weather(city: str) -> str:
    """Get the weather in a city."""
    return f"sunny in {city}"


@pxt.udf
def local_time(city: str) -> str:
    """Get the time in a city."""
    return f"noon in {city}"
