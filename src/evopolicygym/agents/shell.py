"""Any shell line as an Agent."""

import os
import shlex
from dataclasses import dataclass

from .._fields import Checked, Text
from .invocation import AgentInvocation, AgentTask, script_position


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
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer) or [""]
    except ValueError:  # such as a lone quote in a here-document: the shell is the judge of that
        return line, ()
    script = script_position(words)
    named = [*(words[:1] if "/" in words[0] else ()), *([words[script]] if script else ())]
    found = {word: os.path.abspath(word) for word in named if os.path.isfile(word)}
    for word, path in found.items():
        if word != path:
            typed = next((form for form in (f"'{word}'", f'"{word}"') if form in line), word)
            line = line.replace(typed, shlex.quote(path), 1)
    return line, tuple(found.values())
