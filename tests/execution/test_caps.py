"""Each cap is passed by a bounded amount, and the offender then waits to be ended."""

import pytest
from toys import play, said, small_run

from evopolicygym.execution import SandboxExecution

MIB = 2**20
SLEEP = "threading.Thread(target=time.sleep, args=[600]).start()"


@pytest.mark.parametrize(
    ("cap", "most", "code"),
    [
        ("agent_memory_bytes", 64 * MIB, f"hoard = b'x' * {96 * MIB}"),
        ("agent_processes", 8, "shell('for i in $(seq 12); do setsid sleep 600 >&- 2>&- & done')"),
        ("agent_disk_bytes", 16 * MIB, f"(Path.home() / 'big').write_bytes(os.urandom({20 * MIB}))"),
    ],
)
def test_an_agent_that_passes_a_cap_fails_by_name_and_is_scored(tmp_path, cap, most, code):
    script = f"submit(1); {code}; time.sleep(600)"
    result = small_run(tmp_path, script, execution=SandboxExecution(**{cap: most}))
    assert result.terminal_reason == "agent_failed" and f"{most:,}" in result.cause and cap in result.cause
    assert result.assessment.score == 2 and said(tmp_path) == []
    assert f'"{cap}": {most}' in (tmp_path / "run.json").read_text()


@pytest.mark.parametrize(
    ("cap", "most", "code"),
    [
        ("threads", 4, f"for _ in range(8): {SLEEP}"),
        ("disk_bytes", 16 * MIB, "for name in range(5000): open(str(name), 'w').close()"),
    ],
)
def test_a_policy_that_passes_a_cap_fails_by_name(cap, most, code):
    body = f"import threading, time\n{code}\ntime.sleep(600)"
    (episode,) = play(body, execution=SandboxExecution(**{cap: most})).episodes
    assert episode.failure == "exception" and f"{most:,}" in episode.detail and cap in episode.detail
