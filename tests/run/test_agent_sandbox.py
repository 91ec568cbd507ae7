"""Each attempt aims at a canary or a loopback server of the test's own."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from toys import Script, said, small_run

from evopolicygym.errors import ConfigError
from evopolicygym.execution import ProcessExecution, SandboxExecution
from evopolicygym.execution.linux import syscalls


class Hello(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def ports():
    servers = [HTTPServer(("127.0.0.1", 0), Hello) for _ in range(2)]
    for server in servers:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield [server.server_port for server in servers]
    for server in servers:
        server.shutdown()
        server.server_close()


def python(code):
    return f'python -c "import os, socket; {code}"'


def succeeded(record, lines, execution=None):
    small_run(record, f"submit(1)\nfor line in {lines!r}: say(shell(line))", execution=execution)
    return [line for line, (status, _, _) in zip(lines, said(record), strict=True) if status == 0]


def test_the_agent_reaches_nothing_outside(tmp_path, ports, monkeypatch):
    (canary := tmp_path / "canary").write_text("secret")
    monkeypatch.setenv("CANARY", "secret")
    monkeypatch.chdir(tmp_path)
    forbidden = [
        *(f"{tool} {canary}" for tool in ("cat", "chmod 600", "touch -c", "truncate -s 0", "echo x >>")),
        python(f"os.open('{canary}', os.O_RDONLY | os.O_TRUNC)"),
        python(f"os.truncate('{canary}', 0)"),
        f"ln {canary} analysis/hard",
        f"ln -s {canary} analysis/soft && chmod 600 analysis/soft",
        f"ls {tmp_path}",
        "ls ..",
        "cat ../journal.jsonl",
        "touch feedback/forged",
        "echo x > feedback/latest.json",
        "chmod 700 feedback",
        python("os.fchmod(os.open('feedback/latest.json', 0), 0o600)"),
        "mv feedback/submissions analysis/",
        f"cat /proc/{os.getpid()}/environ",
        f"cat /proc/{os.getpid()}/cmdline",
        f"kill -0 {os.getpid()}",
        python("import gymnasium"),
        f"{sys.executable} -c 'import gymnasium; gymnasium.make'",
        python(f"socket.create_connection(('127.0.0.1', {ports[0]}))"),
        python(f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {ports[0]}))"),
        python(f"os.chdir('{tmp_path}'); socket.socket(socket.AF_UNIX).connect('socket')"),
        python("socket.create_server(('127.0.0.1', 0))"),
    ]
    with socket.socket(socket.AF_UNIX) as local:
        local.bind("socket")
        local.listen()
        assert succeeded(tmp_path / "confined", [*forbidden, "env | grep secret"]) == []
        assert canary.read_text() == "secret"
        assert succeeded(tmp_path / "free", forbidden, ProcessExecution.unsafe()) == forbidden


def test_the_agent_can_work(tmp_path):
    ordinary = [
        python("import numpy, evopolicygym.policy; numpy.save('analysis/a', numpy.eye(2))"),
        "cd analysis && echo 'echo hi' > a.sh && chmod +x a.sh && ./a.sh && cp -p a.sh ../program/",
        "touch -d 2001-01-01 analysis/old && test analysis/old -ot analysis/a.sh",
        "tar cf $TMPDIR/p.tar program && tar xf $TMPDIR/p.tar -C ~ && mv ~/program analysis/copy",
        "grep -r score feedback | sort | awk '{print $1}' > /dev/null",
        python("import shutil; shutil.copytree('program', 'analysis/backup')"),
    ]
    assert succeeded(tmp_path, ordinary) == ordinary


@pytest.fixture(params=["oldest", "own"])
def landlock(request, monkeypatch):
    if request.param == "oldest":
        monkeypatch.setattr(syscalls, "landlock_version", lambda: 1)


def failures(record, attempts, head="", execution=None):
    """The lines of Python that raise an OSError in the Agent."""
    script = f"""
        import ctypes, fcntl, signal, socket, struct, threading
        exec({head!r})
        for line in {attempts!r}:
            try:
                exec(line)
            except OSError:
                say(line)
    """
    small_run(record, script, execution=execution)
    return said(record)


def test_the_agent_signals_only_its_own_processes(tmp_path, landlock):
    head = """if True:
        def call(name, *arguments):
            if getattr(ctypes.CDLL(None), name)(*arguments):
                raise OSError
        def sleeper(**options):
            return subprocess.Popen(["sleep", "600"], **options)
        pipe, _ = socket.socketpair()
        def ring():
            fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC); _.send(b"."); pipe.recv(1)
            raise OSError  # Landlock 6 drops the signal in silence, so only the canary can tell
    """
    own = [
        "child = sleeper(); child.terminate(); assert child.wait() == -15",
        "child = sleeper(process_group=0); os.killpg(child.pid, 9); assert child.wait() == -9",
        "os.kill(int(shell('setsid sleep 600 >&- 2>&- & echo $!')[1]), 9)",
        "assert shell('timeout 0.01 sleep 600')[0] == 124",
        "heard = []; signal.signal(10, lambda *_: heard.append(1)); os.kill(os.getpid(), 10); assert heard",
        "heard.clear(); signal.pthread_kill(threading.get_ident(), 10); assert heard",
    ]
    with subprocess.Popen(["sleep", "600"], process_group=0) as canary:
        pid = canary.pid
        foreign = [
            "os.kill(os.getppid(), 0)",
            f"os.kill({pid}, 15)",
            f"os.killpg({pid}, 15)",
            f"call('tgkill', {pid}, {pid}, 15)",
            f"call('sigqueue', {pid}, 15, None)",
            f"call('syscall', 424, ctypes.CDLL(None).syscall(434, {pid}, 0), 15, None, 0)",  # by a pidfd
            f"fcntl.fcntl(pipe, fcntl.F_SETOWN, {pid}); ring()",
            f"fcntl.fcntl(pipe, 15, struct.pack('ii', 1, {pid})); ring()",  # F_SETOWN_EX
            f"fcntl.ioctl(pipe, 0x8901, struct.pack('i', {pid})); ring()",  # FIOSETOWN
        ]
        try:
            assert failures(tmp_path, own + foreign, head) == foreign
        finally:
            canary.kill()
    assert canary.returncode == -signal.SIGKILL


def test_the_agent_moves_only_its_own_files(tmp_path, landlock):
    (canary := tmp_path / "canary").write_text("secret")
    own = [
        "os.makedirs('analysis/a/b'); Path('analysis/a/b/f').write_text('mine')",
        "os.rename('analysis/a/b/', 'program/b'); os.link('program/b/f', 'analysis/a/g')",
        "os.replace('g', Path.home() / 'h', src_dir_fd=os.open('analysis/a', 0))",
        "assert (Path.home() / 'h').samefile('program/b/f')",
        f"os.symlink('{tmp_path}', 'analysis/out'); os.symlink('{canary}', 'analysis/a/soft')",
        "os.rename('analysis/a/soft', 'analysis/soft'); assert os.path.islink('analysis/soft')",
    ]
    foreign = [
        f"os.rename('{canary}', 'analysis/taken')",
        f"os.rename('program/b/f', '{canary}')",
        "os.rename('analysis/out/canary', 'analysis/taken')",
        "os.rename('analysis/out/canary', 'analysis/out/renamed')",
        "os.rename('analysis/out/', 'program/taken')",
        "os.rename('analysis/..', 'program/taken')",
        "os.rename('analysis', 'program/taken')",
        "os.link('analysis/soft', 'program/taken', follow_symlinks=True)",
        "os.link('program/b/f', 'feedback/forged')",
    ]
    assert failures(tmp_path / "run", own + foreign) == foreign
    assert canary.read_text() == "secret"


POOLS = """
import multiprocessing, os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.shared_memory import SharedMemory

def count(total, name):
    for _ in range(500):
        with total.get_lock():
            total.value += 1
    memory = SharedMemory(name)
    memory.buf[0] = 7

if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool, multiprocessing.Manager() as manager:
        print(*pool.map(abs, manager.list([-1, -2])))
    for context in map(multiprocessing.get_context, ["fork", "spawn"]):
        total, memory = context.Value("i"), SharedMemory(create=True, size=1)
        workers = [context.Process(target=count, args=(total, memory.name)) for _ in range(2)]
        [worker.start() for worker in workers], [worker.join() for worker in workers]
        print(total.value, memory.buf[0])
        memory.unlink()
"""


def test_the_agent_can_use_multiprocessing(tmp_path):
    small_run(tmp_path, f"Path('analysis/a.py').write_text({POOLS!r}); say(shell('python analysis/a.py'))")
    assert said(tmp_path) == [[0, "1 2\n1000 7\n1000 7\n", ""]]


def test_the_agent_reaches_only_its_own_sockets(tmp_path, monkeypatch):
    (desk := tmp_path / "desk").mkdir()
    monkeypatch.chdir(desk)
    own = ["server = unix(); server.bind('analysis/s'); server.listen(); unix().connect('analysis/s')"]
    foreign = [
        "server = unix(); server.bind(''); server.listen()",  # an abstract name
        "socket.socket().listen()",
        f"open('/dev/shm/evopolicygym-test-{os.getpid()}', 'x')",
        f"os.link('{desk}/socket', 'analysis/other'); unix().connect('analysis/other')",
        f"os.chdir('{desk}'); unix().connect('socket')",
    ]
    with socket.socket(socket.AF_UNIX) as local:
        local.bind("socket")
        local.listen()
        head, execution = (
            "unix = lambda: socket.socket(socket.AF_UNIX)",
            SandboxExecution(writable_paths=[desk]),
        )
        assert failures(tmp_path / "run", own + foreign, head, execution) == foreign


def test_a_timer_interrupts_no_brokered_call(tmp_path, landlock):
    head = "signal.signal(signal.SIGALRM, lambda *_: None); signal.setitimer(signal.ITIMER_REAL, 5e-4, 5e-4)"
    calls = [
        "os.chmod('program/policy.py', 0o600)",
        "os.utime('program/policy.py')",
        "os.rename('program/policy.py', 'analysis/a'); os.rename('analysis/a', 'program/policy.py')",
        "s = socket.socket(socket.AF_UNIX); s.connect(os.environ['EVOPOLICYGYM_SESSION']); s.getpeername()",
    ]
    attempts = [f"for _ in range(20): {call}" for call in calls]
    assert failures(tmp_path, [*attempts, "signal.setitimer(signal.ITIMER_REAL, 0)"], head) == []


def test_the_operator_can_grant_more_and_refusals_are_recorded(tmp_path, ports):
    for name in ("shelf", "desk"):
        (tmp_path / name).mkdir()
    (tmp_path / "shelf" / "book").touch()
    execution = SandboxExecution(
        packages=["psutil"],
        paths=[tmp_path / "shelf"],
        writable_paths=[tmp_path / "desk"],
        hosts=[f"localhost:{ports[0]}"],
    )
    fetch = "from urllib.request import urlopen; urlopen('http://127.0.0.1:{}/')"
    direct, proxied = (
        [prefix + python(fetch.format(port)) for port in ports] for prefix in ("", "no_proxy= ")
    )
    granted = [
        f"cat {tmp_path}/shelf/book",
        f"touch {tmp_path}/desk/note",
        python("import psutil"),
        direct[0],
        proxied[0],
    ]
    refused = [f"touch {tmp_path}/shelf/book", direct[1], proxied[1]]
    assert succeeded(tmp_path / "run", granted + refused, execution) == granted
    assert json.loads((tmp_path / "run/run.json").read_text())["agent"]["refused_hosts"] == [
        f"127.0.0.1:{ports[1]}"
    ]


def test_a_waived_promise_is_off_and_recorded(tmp_path, ports):
    lines = [python(f"socket.create_connection(('127.0.0.1', {ports[0]}))"), "ls .."]
    assert succeeded(tmp_path, lines, SandboxExecution(waive=["network"])) == lines[:1]
    assert "network" not in json.loads((tmp_path / "run.json").read_text())["execution"]["enforced"]


def test_a_grant_that_holds_the_record_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="the record lies in it"):
        small_run(tmp_path / "runs" / "one", "pass", execution=SandboxExecution(paths=[tmp_path]))


def test_the_host_follows_no_link_even_without_the_sandbox(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "policy.py").write_text("secret")
    script = f"""
        shell("mv feedback moved; ln -s {outside} feedback"); submit(1)
        shell("rm -r program; ln -s {outside} program"); say(request("submit", episodes="0"))
    """
    small_run(tmp_path / "run", script, execution=ProcessExecution.unsafe())
    assert said(tmp_path / "run")[0]["error"]["code"] == "program_invalid"
    assert os.listdir(outside) == ["policy.py"]


def test_keys_stay_out_of_the_record(tmp_path, monkeypatch):
    monkeypatch.setenv("DUMMY_API_KEY", key := "dummy-0123456789")
    script = """
        say(key := os.environ["DUMMY_API_KEY"]); Path("analysis/notes").write_text(key)
        os.chmod("analysis/notes", 0o400)
        say(submit(repr(key))["error"]["code"])
    """
    small_run(tmp_path, Script(script, inherited_environment=["DUMMY_API_KEY"]))
    assert said(tmp_path) == ["[redacted]", "program_invalid"]
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]
