"""Machines that keep things elsewhere, as clusters do."""

import os
import subprocess
import sys

import pytest
from toys import play, said, small_run

from evopolicygym.execution import SandboxExecution


def compile_library(path, source, *options):
    path.parent.mkdir(exist_ok=True)
    command = ["gcc", "-shared", "-fPIC", "-o", path, "-x", "c", "-", *options]
    subprocess.run(command, input=source, text=True, check=True)


def test_a_package_gets_its_libraries_from_other_prefixes_and_no_others(tmp_path, monkeypatch):
    first, second, package = tmp_path / "first", tmp_path / "second", tmp_path / "site" / "linked"
    compile_library(second / "libtwo.so", "int two() { return 2; }")
    compile_library(first / "libsimulator.so", "")
    source = "int two(); int four() { return 2 * two(); }"
    compile_library(first / "libfour.so", source, f"-L{second}", "-ltwo", "-Wl,-rpath,$ORIGIN/../second")
    package.parent.mkdir()
    compile_library(package / "core.so", "int four(); int pay() { return four(); }", f"-L{first}", "-lfour")
    (package / "__init__.py").write_text("import ctypes; pay = ctypes.CDLL(__path__[0] + '/core.so').pay")
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(first), prepend=os.pathsep)
    execution = SandboxExecution(packages=["linked"])

    assert play("import linked; return linked.pay()", execution=execution).feedback.score == 8
    script = f"import linked; say(linked.pay()); say(shell('cat {first}/libsimulator.so')[0])"
    small_run(tmp_path / "run", script, execution=execution)
    assert said(tmp_path / "run") == [4, 1]


def test_a_noexec_temp_is_no_obstacle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("x")
    mounted = ["unshare", "-Urm", "sh", "-c", f'mount -t tmpfs -o noexec tmpfs {folder} && "$@"', "sh"]
    if subprocess.run([*mounted, "true"]).returncode:
        pytest.skip("this machine gives no mount namespace")
    doctor = [sys.executable, "-m", "evopolicygym", "doctor", folder]
    assert subprocess.run([*mounted, *doctor], env={**os.environ, "TMPDIR": str(folder)}).returncode == 0
