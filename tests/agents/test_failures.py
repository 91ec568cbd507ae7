"""A model's own failure ends its Run, which is scored."""

import json

import pytest
from agents.stand_ins import (
    FINISH,
    SUBMIT,
    install,
    play,
    result,
    write,
)

from evopolicygym.agents import (
    AgentLogs,
    ClaudeCode,
    Codex,
    GeminiCli,
    KimiCode,
    MiniSweAgent,
    OpenCode,
    Qoder,
)

pytestmark = pytest.mark.usefixtures("home")


FULL = result(is_error=True, terminal_reason="prompt_too_long", result="Prompt is too long")


@pytest.mark.parametrize("submitted", [True, False])
def test_a_full_context_ends_the_run_for_good(key, submitted):
    install("claude", f"{SUBMIT if submitted else ''}\n{FULL}\nexit 1")
    document = play(ClaudeCode())
    assert (document["terminal_reason"], document["resumable"]) == ("agent_failed", False)
    assert (document["agent"]["model_failure"], document["agent"]["failure"]) == ("context_full", None)
    assert document["cause"].startswith("context_full: ")
    assert bool(document["assessment"]) == bool(document["host_picked"]) == submitted


def test_a_failure_after_finish_is_none(key):
    install("claude", f"{SUBMIT}\n{FINISH}\n{FULL}\nexit 1")
    document = play(ClaudeCode())
    assert (document["terminal_reason"], document["agent"]["model_failure"]) == ("finished", None)


def read(agent, *events, kept=(), status=1):
    logs = AgentLogs(write("stdout.log", lines(events)), write("stderr.log", ""), status, None)
    write("kept.log", lines(kept))
    return agent.read(logs)


def lines(events):
    return "".join(f"{json.dumps(event)}\n" for event in events)


ENDINGS = {  # how each tool passes on an error
    ClaudeCode(): lambda why: {"type": "result", "is_error": True, "result": why},
    Qoder(): lambda why: {"type": "result", "is_error": True, "errors": [why]},
    Codex(): lambda why: {"type": "turn.failed", "error": {"message": why}},
    GeminiCli(): lambda why: {"type": "result", "status": "error", "error": {"message": why}},
    KimiCode(): lambda why: {"type": "turn.step.retrying", "error_message": why},
    OpenCode("a/b"): lambda why: {"type": "error", "error": {"name": "APIError", "data": {"message": why}}},
    MiniSweAgent("a/b"): lambda why: {"extra": {"exit_status": "BadRequestError", "exception_str": why}},
}


@pytest.mark.parametrize(
    ("error", "own", "other"),
    [
        ("This model's maximum context length is 401 tokens. You sent 429.", "context_full", None),
        ("request (2300 tokens) exceeds the available context size (2048 tokens)", "context_full", None),
        ("The input token count (9) exceeds the maximum number of tokens allowed (8).", "context_full", None),
        ("Input is too long for requested model.", "context_full", None),
        ("compaction.failed: CompactionInvalidSummaryError", "context_full", None),
        ("litellm.ContextWindowExceededError", "context_full", None),
        ("The model's tool call could not be parsed (retry also failed).", "malformed_call", None),
        ("500 error parsing tool call: raw='{'", "malformed_call", None),
        ("Model stream ended with malformed function call.", "malformed_call", None),
        (
            "The API returned an empty response. Provider stop details: finishReason=completed",
            "no_answer",
            None,
        ),
        (
            "The API returned an empty response. Provider stop details: finishReason=unknown",
            None,
            "provider_error",
        ),
        ("500 context deadline exceeded", None, "provider_error"),
        ("400 The request body is malformed", None, "provider_error"),
        ("429 Request too large on tokens per min (TPM): Limit 30000", None, "rate_limited"),
    ],
)
def test_every_tool_blames_the_same_side(error, own, other):
    for agent, ending in ENDINGS.items():
        report = read(agent, ending(error))
        assert (report.model_failure, report.failure) == (own, other), agent


def test_a_loop_detector_is_named_though_the_tool_reports_success():
    warning = {"type": "error", "severity": "warning", "message": "Loop detected, stopping execution"}
    success = {"type": "result", "status": "success"}
    assert read(GeminiCli(), warning, success, status=0).model_failure == "loop"
    assert read(GeminiCli(), warning, {"type": "tool_use"}, success, status=0).model_failure is None
    stopped = {"type": "turn.ended", "stopReason": "repeat_breaker"}
    assert read(KimiCode(), kept=[stopped], status=0).model_failure == "loop"


@pytest.mark.parametrize(
    ("tool", "command", "failure"),
    [("Write", "", None), ("Bash", "rm -rf ~", None), ("Bash", SUBMIT, "tool_denied")],
)
def test_a_denial_that_the_model_could_work_around_earns_no_fresh_start(tool, command, failure):
    calls = [{"type": "tool_use", "name": name, "input": {"command": "ls"}} for name in ("Bash", tool)]
    denial = {"tool_name": tool, "tool_input": {"command": command}}
    events = (
        {"type": "assistant", "message": {"content": calls}},
        {"type": "result", "permission_denials": [denial]},
    )
    assert read(ClaudeCode(), *events, status=0).failure == failure


def test_codex_is_charged_for_each_request_and_not_its_own_total():
    counts = {"input_tokens": 7, "cached_input_tokens": 4, "output_tokens": 8}
    request = {"type": "token_usage_record", "payload": {"usage": counts}}
    usage = read(Codex(), {"type": "turn.completed", "usage": counts}, kept=[request] * 2, status=0).usage
    assert (usage.input_tokens, usage.cached_input_tokens, usage.output_tokens) == (14, 8, 16)
