"""Where a promise cannot be kept, the message names the cause and the way out."""

import subprocess

from toys import start_python

DOCTOR = """
        from evopolicygym.cli.main import evopolicygym
        evopolicygym(["doctor"])
"""


def output(code, folder):
    host = start_python(code, cwd=folder, stdout=subprocess.PIPE, text=True)
    return host.communicate()[0], host.returncode


def test_another_seccomp_listener_is_named_and_policies_still_play(tmp_path):
    code = """
        from evopolicygym.errors import SandboxError
        from evopolicygym.execution.linux import filters, syscalls
        syscalls.drop_privileges()
        syscalls.Filter(filters.allow_all()).load_with_listener(filters.number("seccomp"))
        print(play("return 1").feedback.score)
        try:
            small_run("run", "pass")
        except SandboxError as error:
            print(error)
    """
    text, status = output(code + DOCTOR, tmp_path)
    score, refusal, table = text.split("\n", 2)
    assert score == "2.0" and status == 1 and not list(tmp_path.iterdir())
    for message in (refusal, table):
        assert "networkingMode=nat" in message and "--waive files --waive network" in message


def test_another_system_is_named(tmp_path):
    code = """
        import platform, evopolicygym.cli.diagnosis
        sys.platform, platform.system = "darwin", lambda: "Darwin"
    """
    text, status = output(code + DOCTOR, tmp_path)
    assert status == 1 and text.count("this is Darwin") == text.count("--unsafe") == 1
