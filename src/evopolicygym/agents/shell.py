"""Any shell line as an Agent."""

import glob
import os
import re
import shlex
import shutil
from dataclasses import dataclass

from .._base.fields import Checked, Text
from ..errors import ConfigError, suggestion
from .invocation import AgentInvocation, AgentTask, script_position

_PYTHONS = ("python", "python3")  # an Agent always has these


@dataclass(frozen=True)
class ShellCommand(Checked):
    """Runs `line` in the workspace, with the task text in `$EVOPOLICYGYM_TASK`."""

    line: Text
    inherited_environment: tuple[Text, ...] = ()

    def build_invocation(self, task: AgentTask) -> AgentInvocation:
        line, own_files = anchor(self.line)
        return AgentInvocation(
            ("/bin/sh", "-c", line),
            identity={"name": "command"},
            instructions=task.instructions,
            inherited_environment=self.inherited_environment,
            environment={"EVOPOLICYGYM_TASK": task.instructions},
            paths=own_files,
        )


def anchor(line: str) -> tuple[str, tuple[str, ...]]:
    """Find the line's own program and script. They get absolute paths, as the Agent starts elsewhere."""
    found = {word: os.path.abspath(word) for word in _own_files(_words(line)) if os.path.isfile(word)}
    for word, path in found.items():
        if word != path:
            typed = next((form for form in (f"'{word}'", f'"{word}"') if form in line), word)
            line = line.replace(typed, shlex.quote(path), 1)
    return line, tuple(found.values())


def require_startable(line: str) -> None:
    """Catch a mistyped interpreter or script before a Run is spent on it."""
    words = _words(line)
    typo = words[0].isalnum() and words[0] not in _PYTHONS and not shutil.which(words[0])
    if typo and (hint := suggestion(words[0], _PYTHONS)):
        raise ConfigError(f"there is no program {words[0]!r}.{hint}")
    for word in _own_files(words):
        in_workspace = word.startswith(("program/", "skills/"))
        if re.fullmatch(r"[^$~=]+\.(py|sh|js)", word) and not in_workspace and not os.path.isfile(word):
            hint = " Write paths with /." if "\\" in line else ""
            hint = hint or suggestion(word, glob.glob(os.path.join(glob.escape(os.path.dirname(word)), "*")))
            raise ConfigError(f"the command's script {word!r} is not in {os.getcwd()}.{hint}")


def _words(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer) or [""]
    except ValueError:  # such as a lone quote in a here-document: the shell is the judge of that
        return [""]


def _own_files(words: list[str]) -> list[str]:
    script = script_position(words)
    return [*(words[:1] if "/" in words[0] else ()), *([words[script]] if script else ())]
