"""What an Agent gets beside its workspace: a private home and temp, its own Python, and its grants."""

import os
import shlex
import shutil
import sysconfig
import tempfile
import venv
from collections.abc import Sequence
from pathlib import Path

from ...execution.backend import Execution, Grants, policy_packages
from ...execution.packages import link_packages
from ..invocation import AgentInvocation, script_position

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
        files = {".profile": profile, ".zprofile": profile} | self._invocation.home_files
        for name, content in files.items():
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
        # An adapter may pass on the user's own folders, but only an unconfined Agent could use them.
        chosen = given | private if self._execution.enforced else private | given
        return {
            "LANG": "C.UTF-8",
            "GIT_CEILING_DIRECTORIES": str(self._workspace.parent),  # the record may lie in a repository
            **chosen,
            **{name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ},
            "PATH": path,
            "EVOPOLICYGYM_WORKSPACE": str(self._workspace),
            "EVOPOLICYGYM_SESSION": str(self.session),
        }

    def _create_python(self) -> None:
        """`python` on the Agent's PATH can import what a Policy can."""
        venv.EnvBuilder(symlinks=True).create(self._python)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(self._python)}))
        link_packages(packages, self._packages)
        (packages / "host.pth").write_text("\n".join(self._execution.import_path))
        script = self._python / "bin" / "evopolicygym-session"
        script.write_text(
            _SESSION_SCRIPT.format(python=self._python / "bin" / "python", packages=str(packages))
        )
        script.chmod(0o755)

    def grants(self, search_path: str, hidden: Sequence[Path]) -> Grants:
        invocation = self._invocation
        named = (*self._own_files(search_path), *invocation.paths, *invocation.home_links.values())
        own = (self._workspace / "program", self._workspace / "analysis", self.home, self._temp)
        return Grants(
            packages=self._packages,
            readable=(*named, str(self._workspace), str(self._python)),
            writable=tuple(map(str, own)),
            hidden=tuple(hidden),
            hosts=invocation.hosts,
            session=str(self.session),
        )

    def _own_files(self, search_path: str) -> list[str]:
        """The command's program and script. Any other file that it names must be granted."""
        command = self._invocation.command
        script = script_position(command)
        candidates = [shutil.which(command[0], path=search_path), command[script] if script else None]
        return [path for path in candidates if path and os.path.isabs(path) and os.path.isfile(path)]
