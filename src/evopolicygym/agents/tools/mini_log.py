# mypy: ignore-errors
"""Imported by mini-swe-agent's own Python, never by the Host."""

import json

import litellm.cost_calculator  # noqa: F401 - mini-swe-agent uses it unimported, and so finds no price
from minisweagent.agents.default import DefaultAgent


class LoggingAgent(DefaultAgent):
    """Prints each message as it comes, so that the transcript and the usage outlive a kill."""

    def add_messages(self, *messages):
        for message in messages:
            extra = {name: part for name, part in message.get("extra", {}).items() if name != "raw_output"}
            print(json.dumps(message | {"extra": extra}, default=str), flush=True)
        return super().add_messages(*messages)
