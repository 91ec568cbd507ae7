"""The Episode loop: the one place where a Policy meets an Environment."""

from dataclasses import dataclass
from time import monotonic
from typing import BinaryIO, NamedTuple, Protocol, Self

from .._base.simulators import ending_forks
from .._base.wire import decode_untrusted, encoder
from ..authoring.contract import Benchmark, Environment, EpisodeSpec, InvalidAction, Step, not_a_step
from ..authoring.opening import open_environment
from ..authoring.sharing import GENERATORS
from ..errors import BenchmarkError
from ..policy import copy_policy_value
from ..results import EpisodeSummary
from .policies.process import PolicyFailure, PolicyProcess
from .policies.runtime import LoadedProgram
from .spool import EpisodeWriter, Place
from .watchdog import Hung, Watchdog

_SHORT_BYTES = 256


class Planned(NamedTuple):
    episode: EpisodeSpec
    policy_seed: int


class Played(NamedTuple):
    summary: EpisodeSummary
    total_reward: float  # of a failed Episode too
    place: Place
    policy_seconds: float
    log: tuple[int, int]  # its start and size in the spool


class _Timeouts(Protocol):
    @property
    def episode_timeout_seconds(self) -> float: ...
    @property
    def environment_timeout_seconds(self) -> float: ...


@dataclass(frozen=True)
class Limits:
    policy_seconds: float  # for all of a Policy's turns in an Episode
    environment_seconds: float  # for each call of the Environment

    @classmethod
    def of(cls, config: _Timeouts) -> Self:
        """From an Evaluation's config or a Run's."""
        return cls(config.episode_timeout_seconds, config.environment_timeout_seconds)

    def hung(self) -> TimeoutError:
        return TimeoutError(
            f"the Environment hung: a call passed environment_timeout_seconds={self.environment_seconds:g}"
        )


class Player:
    """Plays Episodes of one Program on one Benchmark, and writes them to `spool`."""

    def __init__(
        self,
        program: LoadedProgram,
        benchmark: Benchmark,
        limits: Limits,
        watchdog: Watchdog,
        spool: BinaryIO,
    ) -> None:
        self._program, self._benchmark, self._limits = program, benchmark, limits
        self._watchdog, self._spool = watchdog, spool
        self._spec = benchmark.spec
        self._task = program.task("play", self._spec)
        self._encode = encoder()

    def play(self, planned: Planned) -> Played:
        """A Policy's failure is part of the result. Any other is raised."""
        clashes = GENERATORS.clashes
        played = self._play_once(planned)
        if GENERATORS.clashes == clashes:
            return played
        with GENERATORS.alone():
            return self._play_once(planned)

    def _play_once(self, planned: Planned) -> Played:
        try:
            self._watchdog.begin_call()
            with open_environment(self._benchmark.make_environment, planned.episode) as environment:
                try:
                    return self._play_in(environment, planned.policy_seed)
                finally:
                    self._watchdog.begin_call()  # to close
        except Hung as hung:
            raise self._limits.hung() from hung
        finally:
            self._watchdog.rest()

    def _play_in(self, environment: Environment, policy_seed: int) -> Played:
        self._watchdog.begin_call()
        observation = self._encode(copy_policy_value(environment.reset(), "the first observation"))
        writer = EpisodeWriter(self._spool, observation)
        last = None
        self._watchdog.rest()  # starting a Policy is not the Environment's time
        with (
            self._program.running(self._task, policy_seed, self._limits.policy_seconds) as run,
            self._watchdog.timing(run.process),
            ending_forks(),
        ):
            last = self._take_turns(environment, run.process, observation, writer)
        place, total = writer.finish(last)
        if run.failure:
            summary = EpisodeSummary("policy_failed", None, place.steps, run.failure, run.detail, run.output)
        else:
            summary = EpisodeSummary("completed", total, place.steps, output=run.output)
        log = self._spool.tell(), self._spool.write(run.log.encode())
        return Played(summary, total, place, run.seconds, log)

    def _take_turns(
        self, environment: Environment, process: PolicyProcess, observation: bytes, writer: EpisodeWriter
    ) -> Step:
        # This loop is the cost of a step, so it looks each name up once.
        tell, listen, clock, advance = process.tell, process.listen, process.clock, environment.step
        watchdog, encode, limit = self._watchdog, self._encode, self._limits.policy_seconds
        awaited, failure = 0.0, None
        for number in range(self._spec.max_episode_steps):
            start = monotonic()
            watchdog.call, clock.turns = None, (awaited, start)
            try:
                tell(observation)
                message = listen()
            except PolicyFailure as caught:
                failure = caught  # unless it is the watchdog's kill, which the clock tells
            now = monotonic()
            awaited += now - start
            watchdog.call, clock.turns = now, (awaited, None)
            if (awaited > limit or failure) and clock.has_expired():
                raise PolicyFailure(
                    "timeout", f"The Policy had used its {limit:g} s for the Episode at step {number}."
                )
            if failure:
                raise failure
            try:
                action = decode_untrusted(message, "action")
            except ValueError as error:
                raise PolicyFailure("protocol_error", f"The Policy's message was refused: {error}") from error
            if len(message) > _SHORT_BYTES:
                message = encode(action)  # the record keeps no padding that a Policy has added
            try:
                step = advance(action)
            except InvalidAction as refusal:
                reason = str(refusal) or "see the Action space"
                raise PolicyFailure(
                    "invalid_action", f"Invalid Action at step {number}: {reason}"
                ) from refusal
            if not isinstance(step, Step):
                raise BenchmarkError(not_a_step(step))
            fields = step.__dict__  # reading the attributes would copy them
            observation = encode(fields["observation"])
            writer.add(message, observation, step.reward, fields["metrics"])
            if step.terminated or step.truncated:
                return step
        raise BenchmarkError(
            f"the Environment did not end within max_episode_steps={self._spec.max_episode_steps}"
        )
