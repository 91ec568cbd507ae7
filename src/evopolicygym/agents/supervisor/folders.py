"""What an Agent gets beside its workspace: a private home and temp, its own Python, and its grants."""

import math
import os
import re
import shlex
import shutil
import sysconfig
import tempfile
import venv
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..._base.files import remove_tree
from ...errors import AgentRunError
from ...execution.backend import Execution, Grants, policy_paths
from ...execution.caps import agent_caps
from ...execution.packages import analysis_paths, import_paths, link_packages
from ..invocation import AgentInvocation, script_position
from .messages import Launch

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
# The workspace is an empty repository. Its history lies in the home, so no hook or key stays in the record.
_GIT_FILES = {
    ".gitconfig": b"[user]\nname = Agent\nemail = agent@localhost\n",
    ".workspace.git/HEAD": b"ref: refs/heads/main\n",
    ".workspace.git/info/exclude": b"/feedback\n/skills\n__pycache__\n",
    ".workspace.git/objects/info/packs": b"",
    ".workspace.git/refs/.keep": b"",
}
_STARTUP = "import evopolicygym.execution.startup; evopolicygym.execution.startup.adapt()\n"
_SESSION_SCRIPT = """#!{python} -IS
import sys
sys.path.append({packages!r})
from evopolicygym.session import main
main()
"""


def _parent_folder() -> str:
    """The first of the usual places from which the Session's command can start."""
    places = [
        tempfile.gettempdir(),
        "/tmp",
        "/var/tmp",
        os.path.expanduser("~/.cache"),
        os.path.expanduser("~"),
    ]
    for place in map(os.path.realpath, places):
        # A socket's path and a script's first line are short and take no spaces, and PATH takes no colon.
        if re.fullmatch(r"[\w./+@-]{1,59}", place, re.ASCII) and _runs_programs(place):
            return place
    raise AgentRunError(
        "the Agent needs a folder that is not mounted noexec, with a short and plain name; set TMPDIR to one"
    )


def _runs_programs(folder: str) -> bool:
    with suppress(OSError), tempfile.NamedTemporaryFile(dir=folder) as file:
        os.chmod(file.name, 0o700)
        return os.access(file.name, os.X_OK)
    return False


class AgentFolders:
    """All of it lies outside the record, so a login never reaches that."""

    def __init__(self, invocation: AgentInvocation, execution: Execution, workspace: Path) -> None:
        self._invocation, self._execution, self._workspace = invocation, execution, workspace
        self.root = Path(tempfile.mkdtemp(prefix="evopolicygym-", dir=_parent_folder())).resolve()
        self.home, self.session = self.root / "home", self.root / "session"
        self._temp, self._python = self.root / "tmp", self.root / "python"
        packages = (*policy_paths(execution), *import_paths(invocation.packages), *analysis_paths())
        self._packages = tuple(dict.fromkeys(packages))

    def furnish(self, hidden: Sequence[Path]) -> Launch:
        """Create the folders. Returns how to start the Agent in them, with no logs and no time limit yet."""
        environment = self._variables()
        self._create_python()
        self._create_home(environment["PATH"])
        grants = self._grants(environment["PATH"], hidden)
        return Launch(
            command=self._invocation.command,
            environment=environment,
            workspace=str(self._workspace),
            logs=(),
            seconds=math.inf,
            confinement=self._execution.confine_agent(grants),
            caps=agent_caps(self._execution.settings()),
            folders=grants.writable,
        )

    def remove(self) -> None:
        remove_tree(self._workspace / ".git")
        remove_tree(self.root)

    def _create_home(self, search_path: str) -> None:
        profile = f"export PATH={shlex.quote(search_path)}\n".encode()  # a login shell resets PATH
        self._temp.mkdir()
        files = {".profile": profile, ".zprofile": profile} | _GIT_FILES | self._invocation.home_files
        for name, content in files.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).touch(0o600)
            (self.home / name).write_bytes(content)
        remove_tree(self._workspace / ".git")
        (self._workspace / ".git").write_text(f"gitdir: {self.home}/.workspace.git\n")
        for name, target in self._invocation.home_links.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).symlink_to(target)

    def _variables(self) -> dict[str, str]:
        given = {
            name: f"{self.home}{text[1:]}" if text.startswith("~/") else text
            for name, text in self._invocation.variables().items()
        }
        private = {"HOME": str(self.home), "TMPDIR": str(self._temp)}
        # An adapter may pass on the user's own folders, but only an unconfined Agent could use them.
        chosen = given | private if self._execution.enforced else private | given
        return {
            "LANG": "C.UTF-8",
            "MPLBACKEND": "agg",
            "GIT_CEILING_DIRECTORIES": str(self._workspace.parent),  # the record may lie in a repository
            **chosen,
            **{name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ},
            "PATH": f"{self._python}/bin:{given.get('PATH', _SYSTEM_PATH)}",
            "EVOPOLICYGYM_WORKSPACE": str(self._workspace),
            "EVOPOLICYGYM_SESSION": str(self.session),
        }

    def _create_python(self) -> None:
        """`python` on the Agent's PATH can import what a Policy can, and the packages for analysis."""
        venv.EnvBuilder(symlinks=True).create(self._python)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(self._python)}))
        link_packages(packages, self._packages)
        (packages / "host.pth").write_text("\n".join(self._execution.import_path))
        if self._execution.enforced:
            (packages / "startup.pth").write_text(_STARTUP)
        script = self._python / "bin" / "evopolicygym-session"
        script.write_text(
            _SESSION_SCRIPT.format(python=self._python / "bin" / "python", packages=str(packages))
        )
        script.chmod(0o755)

    def _grants(self, search_path: str, hidden: Sequence[Path]) -> Grants:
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
