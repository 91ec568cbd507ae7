"""The Session against a model of its rules, and against nonsense. The test itself speaks for the Agent."""

import json
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from toys import Script, small_run, wait_until

WAITING = """
    Path("analysis/partial").write_text(os.environ["EVOPOLICYGYM_SESSION"])
    os.rename("analysis/partial", "analysis/address")
    while not Path("analysis/leave").exists(): time.sleep(0.01)
"""


class OpenSession:
    def __init__(self, **config):
        self.folder, self.pool = tempfile.TemporaryDirectory(), ThreadPoolExecutor(1)
        self.analysis = Path(self.folder.name, "workspace", "analysis")
        self.run = self.pool.submit(small_run, self.folder.name, Script(WAITING, grace_seconds=60), **config)
        wait_until(lambda: self.run.done() or (self.analysis / "address").exists())
        self.address = (self.analysis / "address").read_text()

    def connect(self):
        client = socket.socket(socket.AF_UNIX)
        client.connect(self.address)
        return client

    def send(self, data):
        with self.connect() as client:
            with suppress(ConnectionError):  # refused before the end of it
                client.sendall(data)
            return json.loads(client.makefile("rb").readline())

    def ask(self, command, **fields):
        return self.send(json.dumps({"command": command, **fields}).encode() + b"\n")

    def close(self):
        (self.analysis / "leave").touch()
        with self.folder, self.pool:
            return self.run.result()


class Budget(RuleBasedStateMachine):
    session = None

    @initialize(
        pool=st.integers(3, 6), most=st.integers(3, 5), submissions=st.integers(3, 9), strict=st.booleans()
    )
    def start(self, pool, most, submissions, strict):
        self.pool, self.most, self.submissions, self.strict = pool, min(most, pool), submissions, strict
        self.left, self.accepted, self.finished = 9, [], None
        self.session = OpenSession(
            budget=9,
            episode_pool_size=pool,
            max_episodes_per_submission=most,
            max_submissions=submissions,
            finish_budget_policy="require_budget_exhaustion" if strict else "allow_early",
        )

    def expect(self, answer, refusals):
        codes = {code for code, applies in refusals.items() if applies}
        assert answer["error"]["code"] in codes if codes else answer["ok"]
        return not codes

    @rule(indices=st.lists(st.integers(0, 6), max_size=5) | st.permutations(range(3)))
    def submit(self, indices):
        count, turns = len(indices), self.submissions - len(self.accepted)
        refusals = {
            "session_closed": self.finished,
            "invalid_request": not indices or len(set(indices)) < count or max(indices) >= self.pool,
            "episode_limit": count > self.most,
            "submission_limit": not turns,
            "budget_exhausted": count > self.left,
            "budget_allocation": self.strict and self.left - count > (turns - 1) * self.most,
        }
        if self.expect(self.session.ask("submit", episodes=",".join(map(str, indices))), refusals):
            self.left -= count
            self.accepted.append(tuple(sorted(indices)))

    @rule(numbers=st.lists(st.integers(1, 4), min_size=1, max_size=4))
    def finish(self, numbers):
        ids = tuple(f"submission-{number:06}" for number in numbers)
        refusals = {
            "session_closed": self.finished,
            "duplicate_submission": len(set(ids)) < len(ids),
            "candidate_limit": len(ids) > 3,
            "unknown_submission": max(numbers) > len(self.accepted),
            "budget_remaining": self.strict and self.left,
        }
        if self.expect(self.session.ask("finish", ids=ids), refusals):
            self.finished = ids

    @invariant()
    def the_books_balance(self):
        status = self.session.ask("status")["result"]
        assert status["episodes_remaining"] == self.left >= 0
        assert [tuple(s["episode_indices"]) for s in status["submissions"]] == self.accepted

    def teardown(self):
        if self.session:
            result = self.session.close()
            assert [s.episode_indices for s in result.submissions] == self.accepted
            assert (result.terminal_reason == "finished") == bool(self.finished)


TestBudget = Budget.TestCase
TestBudget.settings = settings(max_examples=15, stateful_step_count=30)


@pytest.fixture(scope="module")
def session():
    yield (session := OpenSession(agent_timeout_seconds=600))
    assert session.close().submissions == ()


anything = st.recursive(st.none() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=4)
requests = st.fixed_dictionaries(
    {"command": st.sampled_from(["submit", "finish", "compare", "restore"]) | anything},
    optional={"episodes": st.text(":-, x٣") | st.lists(anything), "ids": anything, "id": anything},
)


@given(st.binary() | requests.map(lambda request: json.dumps(request).encode()))
@settings(max_examples=500)
def test_fuzzed_requests_are_refused(session, request_bytes):
    assert session.send(request_bytes + b"\n")["error"]["code"] in ("invalid_request", "unknown_submission")


@pytest.mark.parametrize(
    "data",
    [b"x" * 2**22, b'{"x":' + b"[" * 10**5 + b"\n", b'{"command":"restore","id":"\\ud800"}\n'],
    ids=len,
)
def test_outsized_requests_are_refused(session, data):
    assert session.send(data)["error"]["code"] == "invalid_request"


def test_silent_clients_block_no_one(session):
    silent = [session.connect() for _ in range(200)]
    assert session.ask("status")["ok"]
    for client in silent:
        client.close()
