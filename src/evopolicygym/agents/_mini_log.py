# mypy: ignore-errors
"""Imported by mini-swe-agent's own Python, never by the Host."""

import json

from minisweagent.agents.default import DefaultAgent


class LoggingAgent(DefaultAgent):
    """Prints each message as it comes, so that the transcript and the usage outlive a kill."""

    def add_messages(self, *messages):
        for message in messages:
            print(json.dumps(message, default=str), flush=True)
        return super().add_messages(*messages)
