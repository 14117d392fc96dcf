"""Runs in a second process, because Pixeltable keeps a provider's client once it has had a key."""

from datetime import datetime

from garbage import collect_garbage_rarely
from providers import remove_keys


def prepare_process():
    collect_garbage_rarely()
    remove_keys()


def insert_turn(agent_name, message):
    """Insert a turn, keeping its errors, and return its prompt and the two columns' errors."""
    import pixeltable as pxt  # only once the process is prepared

    table = pxt.get_table(f"{agent_name}.agent")
    turn = {
        "conversation_id": "default",
        "user_message": message,
        "system_prompt": "Be brief.",
        "max_tokens": 100,
        "n_latest": 10,
        "timestamp": datetime.now(),
    }
    table.insert([turn], on_error="ignore")
    [row] = table.select(
        prompt=table.prompt,
        prompt_error=table.prompt.errormsg,
        response_error=table.response.errormsg,
    ).collect()
    return dict(row)
