"""What an Agent gets beside its workspace: a private home and temp, its own Python, and its grants."""

import os
import shlex
import shutil
import sys
import sysconfig
import tempfile
import venv
from collections.abc import Sequence
from pathlib import Path

from ...execution.linux import paths, syscalls
from ...execution.modes import Execution, SandboxExecution, policy_packages
from ..invocation import AgentInvocation, script_position
from .warden import Confinement

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_SESSION_SCRIPT = """#!{python} -IS
import sys
sys.path.append({packages!r})
from evopolicygym.session import main
main()
"""


class AgentFolders:
    """All of it lies outside the record, so a login never reaches that."""

    def __init__(self, invocation: AgentInvocation, execution: Execution, workspace: Path) -> None:
        self._invocation, self._execution, self._workspace = invocation, execution, workspace
        # A socket's path and a script's first line are short and take no spaces.
        usual = os.path.realpath(tempfile.gettempdir())
        parent = usual if len(os.fsencode(usual)) < 60 and " " not in usual else "/tmp"
        self.root = Path(tempfile.mkdtemp(prefix="evopolicygym-", dir=parent)).resolve()
        self.home, self.session = self.root / "home", self.root / "session"
        self._temp, self._python = self.root / "tmp", self.root / "python"
        self._packages = ("evopolicygym", *policy_packages(execution), *invocation.packages)

    def furnish(self) -> dict[str, str]:
        """Create the folders, and return the Agent's environment variables."""
        self._create_python()
        given = self._invocation.variables()
        path = f"{self._python}/bin:{given.get('PATH', _SYSTEM_PATH)}"
        profile = f"export PATH={shlex.quote(path)}\n".encode()  # a login shell resets PATH
        self._temp.mkdir()
        for name, content in (
            {".profile": profile, ".zprofile": profile} | self._invocation.home_files
        ).items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).touch(0o600)
            (self.home / name).write_bytes(content)
        for name, target in self._invocation.home_links.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).symlink_to(target)
        given = {
            name: f"{self.home}{text[1:]}" if text.startswith("~/") else text for name, text in given.items()
        }
        private = {"HOME": str(self.home), "TMPDIR": str(self._temp)}
        confined = isinstance(self._execution, SandboxExecution)
        return {
            "LANG": "C.UTF-8",
            "GIT_CEILING_DIRECTORIES": str(self._workspace.parent),  # the record may lie in a repository
            **({"GIT_CONFIG_NOSYSTEM": "1", **given, **private} if confined else private | given),
            **{name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ},
            "PATH": path,
            "EVOPOLICYGYM_WORKSPACE": str(self._workspace),
            "EVOPOLICYGYM_SESSION": str(self.session),
        }

    def _create_python(self) -> None:
        """`python` on the Agent's PATH can import what a Policy can."""
        venv.EnvBuilder(symlinks=True).create(self._python)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(self._python)}))
        paths.link_packages(packages, self._packages)
        if not isinstance(self._execution, SandboxExecution):
            (packages / "host.pth").write_text("\n".join(map(os.path.abspath, sys.path[1:])))
        script = self._python / "bin" / "evopolicygym-session"
        script.write_text(
            _SESSION_SCRIPT.format(python=self._python / "bin" / "python", packages=str(packages))
        )
        script.chmod(0o755)

    def confinement(self, search_path: str, hidden: Sequence[Path]) -> Confinement | None:
        if not isinstance(execution := self._execution, SandboxExecution):
            return None
        from ...execution.linux import filters

        files, network, signals = (name in execution.enforced for name in ("files", "network", "signals"))
        own = [self._workspace / "program", self._workspace / "analysis", self.home, self._temp]
        writable = [*map(str, own), *execution.writable_paths]
        named = [*self._own_files(search_path), *self._invocation.paths, *execution.paths]
        named += self._invocation.home_links.values()
        # Another Python's library: imports must list it, but the packages inside it are not granted.
        libraries = [Path(path) for path in named if os.path.isfile(os.path.join(path, "os.py"))]
        hidden = [*hidden, *(library / "site-packages" for library in libraries)]
        grants = [
            *((str(library), syscalls.LIST) for library in libraries),
            *paths.python_grants(self._packages, hidden),
            *paths.own_interpreter_grants(),
            *paths.tool_grants(hidden),
            *paths.readable(map(Path, named), hidden),
            *((str(folder), syscalls.READ) for folder in (self._workspace, self._python)),
            *((folder, syscalls.WRITE) for folder in writable),
        ]
        return Confinement(
            grants=grants if files else None,
            writable=writable,
            hosts=[*self._invocation.hosts, *execution.hosts] if network else None,
            signals=signals,
            filter=filters.agent_filter(files=files, network=network),
            seccomp_number=filters.number("seccomp"),
            brokered={filters.number(name): name for name in filters.BROKERED},
        )

    def _own_files(self, search_path: str) -> list[str]:
        """The command's program and script. Any other file that it names must be granted."""
        command = self._invocation.command
        script = script_position(command)
        candidates = [shutil.which(command[0], path=search_path), command[script] if script else None]
        return [path for path in candidates if path and os.path.isabs(path) and os.path.isfile(path)]
