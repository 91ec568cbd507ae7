"""Puts a Program on a warm template, and starts fresh processes of it."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import cache_from_source
from threading import Event
from typing import Any, Literal

from ..._base.endings import ending
from ..._base.text import last_lines
from ..._base.wire import decode_untrusted, encode
from ...authoring.contract import BenchmarkSpec
from ...execution.backend import Execution, policy_packages
from ...program import Program
from ...results import PolicyFailureCode
from ..cancelling import raise_if_cancelled
from ..watchdog import Watchdog
from .process import PolicyFailure, PolicyProcess, Template

_COMPILE_SECONDS = 30
_TEXT_CHARACTERS = 4096
_POLICY_CACHE = cache_from_source("policy.py", optimization="")
_CACHE_HEADER_BYTES = 16  # PEP 552
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass
class PolicyRun:
    """A fresh process of a Program and, once that is gone, how it went."""

    process: PolicyProcess
    failure: PolicyFailureCode | None = None
    detail: str | None = None
    log: str = ""
    seconds: float = 0.0

    @property
    def output(self) -> str:
        return last_lines(self.log, _TEXT_CHARACTERS)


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
        answer, problem, _ = self._ask(encode(["compile", sources]), _COMPILE_SECONDS, cancel)
        caches, problem = answer or ({}, f"the Program could not be compiled. {problem}")
        self.problem = problem and self.sanitize(problem)
        template.scratch.add(caches)
        cache = None if "policy/__init__.py" in sources else template.scratch.read(_POLICY_CACHE)
        self._code = cache and cache[_CACHE_HEADER_BYTES:]

    def is_intact(self) -> bool:
        """A warm template may have been killed, and its files tidied away."""
        return self.template.alive and not self.template.scratch.is_changed()

    def task(self, name: Literal["play", "load"], spec: BenchmarkSpec) -> bytes:
        """What a fresh process is told first."""
        context = [
            spec.observation_space,
            spec.action_space,
            dict(spec.metadata),
            dict(spec.environment_parameters),
        ]
        return encode([name, self._code, self._modules, context])

    @contextmanager
    def running(self, task: bytes, policy_seed: int, seconds: float) -> Iterator[PolicyRun]:
        """A `PolicyFailure` ends the block and goes into the run, unless the machine is to blame."""
        run, failure = PolicyRun(PolicyProcess(self.template, seconds)), None
        try:
            run.process.tell(task)
            run.process.tell(encode(policy_seed))
            yield run
        except PolicyFailure as caught:
            failure = caught.with_traceback(None)
        finally:
            run.seconds = run.process.clock.seconds()
            status, log = run.process.end()
        run.log = self._harmless(log)
        self._clean_up()
        if failure:
            run.failure, run.detail = failure.code, self._explain(failure, status)
            self.template.shortages.check_failure(run.detail + run.output, None if failure.detail else status)

    def _clean_up(self) -> None:
        scratch, shortages = self.template.scratch, self.template.shortages
        if scratch.is_changed():
            room = shortages.room()
            scratch.restore()
            shortages.check_disk(room)

    def try_loading(self, spec: BenchmarkSpec, seconds: float, cancel: Event) -> tuple[str | None, str]:
        """Import the Program and call `make_policy`. Returns what went wrong, if anything, and the output."""
        _, problem, output = self._ask(self.task("load", spec), seconds, cancel)
        return problem, output

    def _ask(self, task: bytes, seconds: float, cancel: Event) -> tuple[Any, str | None, str]:
        answer = None
        with (
            self.running(task, 0, seconds) as run,
            Watchdog(cancel, seconds) as watchdog,
            watchdog.timing(run.process),
        ):
            answer = _answer(run.process)
        raise_if_cancelled(cancel)
        return answer, run.detail, run.output

    def _explain(self, failure: PolicyFailure, status: int) -> str:
        if self.problem and failure.code == "exception":
            return self.problem
        died = f"The Policy's process ended with {ending(status)}. Return an Action from act()."
        return self.sanitize(failure.detail or died).strip("\n")

    def sanitize(self, text: str) -> str:
        return self._harmless(text)[-_TEXT_CHARACTERS:]

    def _harmless(self, text: str) -> str:
        """With Program-relative paths, and nothing that a terminal would act on."""
        relative = text.replace(f"{self._folder}/", "").replace(self._folder, ".")
        return _CONTROLS.sub("?", relative.replace("\r\n", "\n"))


def _answer(process: PolicyProcess) -> Any:
    process.clock.turns = 0.0, time.monotonic()
    try:
        return decode_untrusted(process.listen())
    except ValueError as error:
        raise PolicyFailure("protocol_error", str(error)) from error
    except PolicyFailure as failure:
        if process.clock.has_expired():
            raise PolicyFailure("timeout", f"It took more than {process.clock.limit:g} s.") from failure
        raise


class Runtime:
    """Keeps a template for each set of packages in use. One without NumPy is quicker to fork."""

    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self._templates: dict[tuple[str, ...], Template] = {}
        self._loaded: LoadedProgram | None = None

    def holds(self, program: Program) -> bool:
        return self._loaded is not None and self._loaded.program == program

    def load(self, program: Program, cancel: Event) -> LoadedProgram:
        if self._loaded and self.holds(program) and self._loaded.is_intact():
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
