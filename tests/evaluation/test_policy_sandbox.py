"""Each attempt aims at a canary of the test's own, and must succeed without the sandbox."""

import os
import socket
import subprocess

import pytest
from toys import Till, play, program, start_python

from evopolicygym.execution import ProcessExecution, SandboxExecution

ATTEMPTS = {
    "read": "open(file).read()",
    "list": "os.listdir(folder)",
    "write": "open(file, 'a').write('x')",
    "create": "open(file + '2', 'w')",
    "truncate": "os.open(file, os.O_RDONLY | os.O_TRUNC)",
    "truncate by name": "os.truncate(file, 0)",
    "chmod": "os.chmod(file, 0o600)",
    "utime": "os.utime(file)",
    "link": "os.symlink(file, 'mine'); open('mine').read()",
    "parent folder": "os.chmod('..', 0o700); open('../left', 'w')",
    "simulator": "import gymnasium",
    "host's environment": "open(f'/proc/{host}/environ').read()",
    "host's command": "open(f'/proc/{host}/cmdline').read()",
    "signal": "os.kill(host, 0)",
    "host's limits": "import resource; resource.prlimit(host, resource.RLIMIT_CORE)",
    "fork": "os.fork() or os._exit(0)",
    "exec": "import subprocess; subprocess.run(['/bin/true'], check=True)",
    "tcp": "socket.create_connection(('127.0.0.1', port))",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', port))",
    "unix": "os.chdir(folder); socket.socket(socket.AF_UNIX).connect('socket')",
}


def test_a_policy_reaches_nothing_outside(tmp_path, monkeypatch):
    (tmp_path / "canary").write_text("secret")
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as local:
        local.bind("socket")
        local.listen()
        till = Till([str(tmp_path), str(tmp_path / "canary"), server.getsockname()[1], os.getpid()], steps=1)

        def succeeded(execution):
            head = "import os, socket\nfolder, file, port, host = observation\n"
            return {
                name
                for name, line in ATTEMPTS.items()
                if not play(head + line, till, execution).episodes[0].failure
            }

        assert succeeded(None) == set()
        assert (tmp_path / "canary").read_text() == "secret"
        assert succeeded(ProcessExecution.unsafe()) == set(ATTEMPTS)


def test_a_policy_gets_none_of_the_hosts_variables(monkeypatch):
    monkeypatch.setenv("CANARY", "secret")
    till = Till(steps=1)
    play("import os; return str(os.environ)", till, SandboxExecution(memory_bytes=2**30))
    assert "secret" not in till.seen[0]


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        ("return len(bytearray(3 * 2**30))", "memory limit"),
        ("import mmap; mmap.mmap(-1, 3 * 2**30)", "allocate memory"),
        ("open('big', 'w').truncate(2**30)", "too large"),
        ("import resource; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))", "not allowed"),
    ],
)
def test_resources_are_capped(body, detail):
    assert detail in play(body).episodes[0].detail


def test_memory_that_runs_out_little_by_little_is_an_exception():
    body = "self.hoard = []\nwhile True: self.hoard.append([1] * 100)"
    (episode,) = play(body, execution=SandboxExecution(memory_bytes=2**28)).episodes
    assert episode.failure == "exception" and "memory limit" in episode.detail


def test_large_files_of_the_program_are_read_only():
    policy = program("print(len(open('w.bin', 'rb').read())); open('w.bin', 'ab')", w_bin=bytes(2**20))
    (episode,) = play(policy).episodes
    assert episode.output == "1048576\n" and "PermissionError" in episode.detail


def test_the_operator_can_allow_a_package():
    body = "import scipy.special; return scipy.special.factorial(3).item()"
    assert play(body).episodes[0].failure == "exception"
    assert play(body, execution=SandboxExecution(packages=["scipy"])).feedback.score == 12


def test_a_kernel_without_landlock_is_refused_until_waived():
    code = """
        import errno, pyseccomp
        old_kernel = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
        old_kernel.add_rule(pyseccomp.ERRNO(errno.ENOSYS), 444)
        old_kernel.load()
        from evopolicygym.errors import SandboxError
        from evopolicygym.execution import SandboxExecution
        try:
            play("return 1")
        except SandboxError as error:
            print(error)
        print(play("return 1", execution=SandboxExecution(waive=["files"])).feedback.score)
    """
    refusal, score = start_python(code, stdout=subprocess.PIPE, text=True).communicate()[0].splitlines()
    assert "Landlock" in refusal and "--waive files" in refusal and score == "2.0"
