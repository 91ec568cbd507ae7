"""A stored login, lent to Agents and renewed by the user's own tool."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from agents.stand_ins import KEY, SUBMIT, TASK, install, log, play, recorded, says, write
from toys import Till, program

from evopolicygym.agents import (
    ClaudeCode,
    OpenCode,
)
from evopolicygym.agents.supervisor.logins import LentLogin
from evopolicygym.run import run, simple_config

pytestmark = pytest.mark.usefixtures("home")


def login(access, seconds):
    tokens = {
        "accessToken": access,
        "refreshToken": "refresh-token",
        "expiresAt": (time.time() + seconds) * 1000,
    }
    return {"claudeAiOauth": tokens, "mcpOAuth": {"token": "another-service"}}


def test_an_expired_login_is_renewed_by_the_users_tool_and_never_copied_back():
    file, renewed = write(".claude/.credentials.json", login("old-access", -1)), login("new-access", 3600)
    script = f"""
        case "$*" in *"Reply with OK"*) {says(renewed)} > {file}; exit;; esac
        cat ~/.claude/.credentials.json | tee analysis/copy | tr a-z A-Z >&2
        cp analysis/copy program/; {SUBMIT}; cat analysis/copy
        echo changed > ~/.claude/.credentials.json
    """
    install("claude", script)
    play(ClaudeCode())
    assert "NEW-ACCESS" in log() and "REFRESH-TOKEN" not in log() and "ANOTHER-SERVICE" not in log()
    assert "holds a key or token" in log()
    assert b"new-access" not in recorded()
    assert json.loads(file.read_bytes()) == renewed


def test_a_renewed_login_is_not_written_through_a_link(home):
    file, outside = write(".claude/.credentials.json", login("old-access", 3600)), write("outside", "mine")
    install("claude", f"ln -sf {outside} ~/.claude/.credentials.json\n{SUBMIT}\necho new-access")
    benchmark = Till(on_step=lambda *_: file.write_text(json.dumps(login("new-access", 3600))))
    run(program(), benchmark, agent=ClaudeCode(), record_to=home / "record", config=simple_config(1, 0, 0))
    assert (outside.read_text(), log("stdout")) == ("mine", "[redacted]\n")


def lend(agent, folder):
    """What an Agent with this home finds there."""
    stored = agent.build_invocation(TASK).login
    with closing(LentLogin(stored, folder)) as lent:
        lent.update(lambda secrets: None)
    return json.loads((folder / stored.target).read_bytes())


def test_parallel_runs_renew_a_login_once(home):
    file, renewed = write(".claude/.credentials.json", login("old-access", -1)), login("new-access", 3600)
    install("claude", f"echo redeemed >> {home}/renewals; /bin/sleep 0.5; {says(renewed)} > {file}")
    with ThreadPoolExecutor(8) as runs:
        copies = list(runs.map(lambda run: lend(ClaudeCode(), home / f"run-{run}"), range(8)))
    assert (home / "renewals").read_text() == "redeemed\n"
    assert {copy["claudeAiOauth"]["accessToken"] for copy in copies} == {"new-access"}
    assert os.listdir(file.parent) == [file.name]


def test_opencode_is_made_to_renew_before_its_login_expires(home):
    soon = {"type": "oauth", "access": "old", "refresh": "refresh", "expires": int(time.time() + 100) * 1000}
    other = {"other": {"type": "api", "key": KEY}}
    file = write(".local/share/opencode/auth.json", {"openai": soon} | other)
    file.chmod(0o600)
    renewed = {"openai": soon | {"access": "new", "expires": soon["expires"] + 3_600_000}} | other
    install("opencode", f"/bin/cp {file} {home}/seen; {says(renewed)} > {file}")
    copy = lend(OpenCode("openai/gpt"), home / "run")["openai"]
    assert json.loads((home / "seen").read_bytes()) == {"openai": soon | {"expires": 1}} | other
    assert (copy["access"], copy["refresh"], file.stat().st_mode & 0o777) == ("new", "", 0o600)
    assert copy["expires"] > renewed["openai"]["expires"]  # or it would try to refresh itself
