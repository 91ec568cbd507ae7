"""Find a tool's install, so that the Agent is granted that and not the folders around it."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...errors import AgentRunError
from ...execution.packages import entries, required

# Python's installers use the first form when the interpreter's path is long or has spaces.
_FIRST_LINE = re.compile(r"""#!/bin/sh\n'''exec' ["']?(.+?)["']? "\$0"|#!\s*(?:\S*/env\s+(?:-S\s+)?)?(\S+)""")
_NODE_PROBE = "JSON.stringify([process.execPath, ...process.report.getReport().sharedObjects])"
_PYTHON_PROBE = """
import importlib.util, json, os, sys, sysconfig
module = os.path.dirname(importlib.util.find_spec(sys.argv[1]).origin)
version = "%d.%d.%d" % sys.version_info[:3]
print(json.dumps([sys.executable, sys.base_prefix, sysconfig.get_path("stdlib"), module, sys.path, version]))
"""


@dataclass(frozen=True)
class Install:
    command: tuple[str, ...]
    version: str
    paths: tuple[str, ...]
    packages: dict[str, str] = field(default_factory=dict)
    """For a Python tool: the entries of site-packages that it needs, by name."""


def program_install(executable: str) -> Install:
    """A native program, or a script for Node.js."""
    program = Path(executable).resolve()
    command, paths = [str(program)], [str(program)]
    if (interpreter := _interpreter(program)) and os.path.basename(interpreter).startswith("node"):
        # Node.js is asked, since a version manager may have put a stand-in for it on PATH.
        node, *libraries = json.loads(_output(interpreter, "-p", _NODE_PROBE))
        command.insert(0, node)
        ssl = Path(node).parent.parent / "ssl"  # conda's build does not start without its own settings
        settings = [str(file) for file in (ssl / "openssl.cnf", ssl / "cert.pem") if file.exists()]
        paths += [node, *filter(os.path.isabs, libraries), *settings]
    if package := next(filter(_is_node_package, program.parents), None):
        paths += map(str, _node_packages(package, set()))
        printed = str(_manifest(package).get("version"))
    else:
        with tempfile.TemporaryDirectory() as home:
            printed = _output(*command, "--version", environment={"HOME": home, "PATH": os.defpath})
    version = re.search(r"\d+\.\d+\S*", printed)
    return Install(tuple(command), version[0] if version else "unknown", tuple(dict.fromkeys(paths)))


def python_install(executable: str, distribution: str, module: str) -> Install:
    """A Python tool with what it depends on. Its environment may hold simulators too; they stay out."""
    interpreter = _interpreter(Path(executable)) or ""
    if "python" not in os.path.basename(interpreter):  # a version manager's stand-in has a Python beside it
        interpreter = os.path.join(os.path.dirname(executable), "python3")
    probed = _output(interpreter, "-I", "-c", _PYTHON_PROBE, module)
    python, prefix, library, code, folders, python_version = json.loads(probed)
    needed = required([distribution], folders, python_version)
    packages = {path.name: str(path) for found in needed.values() for path in entries(found)} | {module: code}
    python = os.path.realpath(python)
    paths = (python, library, *map(str, Path(prefix, "lib").glob("lib*.so*")))
    version = needed[distribution].version if distribution in needed else "unknown"
    return Install((python,), version, paths, packages)


def _interpreter(program: Path) -> str | None:
    with program.open("rb") as file:
        start = os.fsdecode(file.read(1024))
    line = _FIRST_LINE.match(start)
    if line and not shutil.which(name := line[1] or line[2]):
        raise AgentRunError(f"{program} needs {name}, which is not installed, or not on PATH")
    return shutil.which(name) if line else None


def _output(*command: str, environment: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(
            command, input=b"", capture_output=True, timeout=60, env=environment, check=True
        )
    except (OSError, subprocess.SubprocessError) as error:
        said = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip().rpartition("\n")[2]
        raise AgentRunError(
            f"{command[0]} does not start: {said or error}. If the tool is behind a wrapper, "
            "set the Agent's option executable to the program itself."
        ) from error
    return done.stdout.decode(errors="replace")


def _is_node_package(folder: Path) -> bool:
    parent = folder.parent.parent if folder.parent.name.startswith("@") else folder.parent
    return parent.name == "node_modules" and (folder / "package.json").is_file()


def _manifest(package: Path) -> Any:
    return json.loads((package / "package.json").read_bytes())


def _node_packages(package: Path, seen: set[Path]) -> Iterator[Path]:
    """The package, and its dependencies wherever Node.js would find them."""
    seen.add(package)
    yield package
    manifest = _manifest(package)
    for name in {**manifest.get("dependencies", {}), **manifest.get("optionalDependencies", {})}:
        places = (folder / "node_modules" / name for folder in (package, *package.parents))
        found = next((place.resolve() for place in places if (place / "package.json").is_file()), None)
        if found and found not in seen:
            yield from _node_packages(found, seen)
