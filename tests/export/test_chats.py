import json

import pytest
from report.runs import command
from toys import Script, Till, policy_source, program, small_run

from evopolicygym.errors import SessionError
from evopolicygym.export import export
from evopolicygym.run import open_run, simple_config


def chat_of(record, out):
    assert export(record, out, ["chat"]) == {"chats.jsonl": 1}
    return json.loads((out / "chats.jsonl").read_text())


def outline(messages):
    """Each message's role and content, with the name and arguments of each call. Calls must be answered."""
    ids = [call["id"] for message in messages for call in message.get("tool_calls", ())]
    assert ids == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    assert len(set(ids)) == len(ids)
    return [
        (message["role"], message["content"], *map(named, message.get("tool_calls", ())))
        for message in messages
    ]


def named(call):
    return call["function"]["name"], json.loads(call["function"]["arguments"])


def driven(record):
    config = simple_config(2, 0, 2, seed=987_654_321_987)
    return open_run(Till(), config=config, program=program(), record_to=record)


def test_a_driven_run_is_its_calls(tmp_path):
    with driven(tmp_path / "run") as session:
        session.write("program/policy.py", policy_source("return 3"))
        with pytest.raises(SessionError):
            session.submit("9")
        session.submit("0")
        session.shell("pwd")
    command("export", tmp_path / "run", "--out", tmp_path / "out", "--format", "chat")
    text = (tmp_path / "out/chats.jsonl").read_text()
    chat = json.loads(text)
    task, write, _, _, refusal, submit, told, _, where = outline(chat["messages"])
    assert task == ("user", session.task) and refusal[1].startswith("invalid_request")
    assert write[2] == ("write", {"path": "program/policy.py", "content": policy_source("return 3")})
    assert submit[2] == ("submit", {"episodes": "0"}) and json.loads(told[1])["score"] == 6
    assert json.loads(where[1])["output"] == "workspace\n"
    assert (chat["reward"], chat["held_out_score"]) == (session.result.reward, 6)
    assert str(tmp_path) not in text and "987654321987" not in text


def test_the_callers_messages_come_first_and_lose_their_paths(tmp_path):
    with driven(tmp_path / "run") as session:
        session.submit("0")
    session.attach([{"role": "assistant", "content": [{"type": "text", "text": "see /home/ada/notes.txt"}]}])
    chat = chat_of(tmp_path / "run", tmp_path / "out")
    assert chat["messages"] == [
        {"role": "assistant", "content": [{"type": "text", "text": "see .../notes.txt"}]}
    ]
    assert [message["role"] for message in chat["logged_messages"]] == ["user", "assistant", "tool"]


def claude(role, *blocks):
    return {"type": role, "message": {"content": blocks}}


def codex(stage, id, command, **more):
    return {
        "type": f"item.{stage}",
        "item": {"id": id, "type": "command_execution", "command": command, **more},
    }


A, B = {"command": "a"}, {"command": "b"}
LOGS = {  # two calls at once, which are answered in the other order, the second with nothing
    "claude-code": [
        claude("assistant", {"type": "text", "text": "Look."}),
        *(
            claude("assistant", {"type": "tool_use", "id": id, "name": "shell", "input": {"command": id}})
            for id in "ab"
        ),
        claude("user", {"type": "tool_result", "tool_use_id": "b", "content": ""}),
        claude("user", {"type": "tool_result", "tool_use_id": "a", "content": "one", "is_error": True}),
    ],
    "codex": [
        {"type": "item.completed", "item": {"id": "0", "type": "agent_message", "text": "Look."}},
        *(codex("started", id, id) for id in "ab"),
        codex("completed", "b", "b", aggregated_output=""),
        codex("completed", "a", "a", aggregated_output="one"),
    ],
    "gemini-cli": [
        {"role": "user", "content": "the task again"},
        *({"role": "assistant", "delta": True, "content": piece} for piece in ("Lo", "ok.")),
        *(
            {"type": "tool_use", "tool_id": id, "tool_name": "shell", "parameters": {"command": id}}
            for id in "ab"
        ),
        {"type": "tool_result", "tool_id": "b"},
        {"type": "tool_result", "tool_id": "a", "output": "one"},
    ],
    "kimi-code": [
        {
            "role": "assistant",
            "content": "Look.",
            "tool_calls": [
                {"id": id, "function": {"name": "shell", "arguments": json.dumps({"command": id})}}
                for id in "ab"
            ],
        },
        {"role": "tool", "tool_call_id": "b", "content": ""},
        {"role": "tool", "tool_call_id": "a", "content": "one"},
    ],
}


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    small_run(path := tmp_path_factory.mktemp("chats") / "run", Script("submit(1)"))
    return path


def logged(record, out, events):
    lines = [event if isinstance(event, str) else json.dumps(event) for event in events]
    (record / "agent/1/stdout.log").write_text("\n".join(lines))
    return outline(chat_of(record, out)["messages"])[1:]


@pytest.mark.parametrize("tool", LOGS)
def test_each_answer_follows_its_call(record, tmp_path, tool):
    noise = ["a warning of the tool", {"type": "error", "message": "overloaded"}]
    assert logged(record, tmp_path, [*LOGS[tool], *noise]) == [
        ("assistant", "Look.", ("shell", A), ("shell", B)),
        ("tool", "one"),
        ("tool", ""),
    ]


def test_calls_in_turn_stay_in_turn(record, tmp_path):
    events = [{"type": "tool_use", "part": {"tool": "shell", "state": {"input": given}}} for given in (A, B)]
    assert logged(record, tmp_path, events) == [
        ("assistant", "", ("shell", A)),
        ("tool", ""),
        ("assistant", "", ("shell", B)),
        ("tool", ""),
    ]


def test_an_agent_without_a_model_says_what_it_prints(record, tmp_path):
    assert logged(record, tmp_path, ["one", "two"]) == [("assistant", "one\ntwo")]
