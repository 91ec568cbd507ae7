"""The smallest Agent: it tries a few gains on the same Episodes and names the best.

evopolicygym run CartPole-v1 --budget 16 --command "python examples/script_agent.py"
"""

import json
import subprocess
from pathlib import Path

POLICY = """\
class Balance:
    def act(self, observation):
        return int(observation[2] + {gain} * observation[3] > 0)


def make_policy(context):
    return Balance()
"""


def session(*arguments):
    return json.loads(subprocess.check_output(["evopolicygym-session", *arguments]))["result"]


scores = {}
for gain in (0, 0.01, 0.1, 0.5):
    Path("program/policy.py").write_text(POLICY.format(gain=gain))
    result = session("submit", "program", "--episodes", "0:4")
    scores[result["submission_id"]] = result["score"]

session("finish", *sorted(scores, key=scores.get)[-2:])
