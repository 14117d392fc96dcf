"""Construct a real agent for each provider and take a turn, with no keys and no network.

Run as `python smoke.py`, with pixelagent and the four providers' SDKs installed.
"""

import sys
import traceback

from pixeltable_home import use_throwaway_home
from providers import PROVIDERS, chat_with_default_model, use_stand_in
from stand_in import ANSWER, StandIn


def takes_a_turn(provider):
    try:
        answer = chat_with_default_model(provider)
    except Exception:
        traceback.print_exc()
        return False
    if answer != ANSWER:
        print(f"{provider}: expected {ANSWER!r}, got {answer!r}", file=sys.stderr)
    return answer == ANSWER


def main():
    use_throwaway_home()
    with StandIn() as stand_in:
        use_stand_in(stand_in.url)
        failed = [provider for provider in PROVIDERS if not takes_a_turn(provider)]
    if failed:
        sys.exit(f"these agents cannot take a turn: {', '.join(failed)}")
    print(f"these agents took a turn: {', '.join(PROVIDERS)}")


if __name__ == "__main__":
    main()
