"""Puts a Program on a warm template, and starts fresh processes of it."""

import re
import signal
import time
from threading import Event
from typing import Any, Literal

from ..._base.children import ending
from ..._base.wire import decode_untrusted, encode
from ...authoring.contract import BenchmarkSpec
from ...execution.backend import Execution, policy_packages
from ...program import Program
from ..cancelling import raise_if_cancelled
from ..watchdog import Watchdog
from .process import PolicyFailure, PolicyProcess, Template

_COMPILE_SECONDS = 30
_TEXT_CHARACTERS = 4096
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class LoadedProgram:
    """A Program in a template's working directory, compiled. It is valid until the next is loaded."""

    def __init__(self, program: Program, template: Template, cancel: Event) -> None:
        self.program, self.template = program, template
        self._folder = str(template.scratch.path)
        sources = [path for path in program.files if path.endswith(".py")]
        self._modules = [
            path.partition("/")[0].removesuffix(".py")
            for path in sources
            if re.fullmatch(r"[^/]+(/__init__.py)?", path)
        ]
        template.scratch.fill({path: program.read_bytes(path) for path in program.files})
        self.problem: str | None = None
        """Why policy.py does not compile, if it does not."""
        process = PolicyProcess(template)
        process.tell(encode(["compile", sources]))
        answer, problem, _ = self._ask(process, _COMPILE_SECONDS, cancel)
        caches, problem = answer or ({}, f"the Program could not be compiled. {problem}")
        self.problem = problem and self.sanitize(problem)
        template.scratch.add(caches)

    def start(self, task: Literal["play", "load"], spec: BenchmarkSpec, policy_seed: int) -> PolicyProcess:
        context = [
            spec.observation_space,
            spec.action_space,
            dict(spec.metadata),
            dict(spec.environment_parameters),
        ]
        process = PolicyProcess(self.template)
        process.tell(encode([task, self._folder, self._modules, context, policy_seed]))
        return process

    def try_loading(self, spec: BenchmarkSpec, seconds: float, cancel: Event) -> tuple[str | None, str]:
        """Import the Program and call `make_policy`. Returns what went wrong, if anything, and the output."""
        _, problem, output = self._ask(self.start("load", spec, 0), seconds, cancel)
        return problem, output

    def _ask(self, process: PolicyProcess, seconds: float, cancel: Event) -> tuple[Any, str | None, str]:
        answer, failure = None, None
        try:
            with Watchdog(cancel) as watchdog:
                watchdog.alarm = (time.monotonic() + seconds, process.kill)
                answer = decode_untrusted(process.listen())
        except PolicyFailure as caught:
            failure = caught
        except ValueError as error:
            failure = PolicyFailure("protocol_error", str(error))
        finally:
            status, output = process.end()
        raise_if_cancelled(cancel)
        if failure and not failure.detail and status == -signal.SIGKILL:
            failure.detail = f"It took more than {seconds:g} s."
        return answer, self.explain(failure, status) if failure else None, self.sanitize(output)

    def explain(self, failure: PolicyFailure, status: int) -> str:
        if self.problem and failure.code == "exception":
            return self.problem
        died = f"The Policy's process ended with {ending(status)}. Return an Action from act()."
        return self.sanitize(failure.detail or died).strip("\n")

    def sanitize(self, text: str) -> str:
        """Bounded text with Program-relative paths and nothing that a terminal would act on."""
        relative = text.replace(f"{self._folder}/", "").replace(self._folder, ".")
        return _CONTROLS.sub("?", relative[-_TEXT_CHARACTERS:].replace("\r\n", "\n"))


class Runtime:
    """Keeps a template for each set of packages in use. One without NumPy is quicker to fork."""

    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self._templates: dict[tuple[str, ...], Template] = {}
        self._loaded: LoadedProgram | None = None

    def holds(self, program: Program) -> bool:
        return self._loaded is not None and self._loaded.program == program

    def load(self, program: Program, cancel: Event) -> LoadedProgram:
        if self._loaded and self.holds(program) and self._loaded.template.alive:
            return self._loaded
        sources = [program.read_bytes(path) for path in program.files if path.endswith(".py")]
        preload = tuple(
            name for name in policy_packages(self._execution) if any(name.encode() in s for s in sources)
        )
        if preload not in self._templates or not self._templates[preload].alive:
            self._templates[preload] = Template(self._execution, preload, cancel)
        self._loaded = None  # its files are about to go
        self._loaded = LoadedProgram(program, self._templates[preload], cancel)
        return self._loaded

    def close(self) -> None:
        self._loaded = None
        while self._templates:
            self._templates.popitem()[1].close()
