"""The one adapter from Gymnasium to a Benchmark."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from ..authoring import EpisodeRecord, EpisodeSpec, SimpleBenchmark
from ..authoring.generators import seed_spaces, seeded_globals
from ..errors import BenchmarkError, ConfigError
from . import disguise as disguises
from . import info, masks
from .arguments import fresh, published
from .docstrings import about_wrappers, docstring
from .environment import NO_RENDER_MODE, GymEnv, GymEnvironment, Reading, SuccessTest, layers, prepare_drawing
from .factories import spec_of
from .registry import explained, find_spec, parameter, refuse_text_for_flags
from .returns import is_builtin, just_under, known_range, known_worst_return
from .spaces import plain_value, wrap_space

DEFAULT_STEP_LIMIT = 1000
_SHARED_NAMES = ("target", "action_mask")  # an environment with such a parameter gets the argument

_VALUES = (
    "A space with the encoding 'list' arrives as a plain list, one with 'tensor' as a TensorValue, which "
    "numpy.asarray() reads. A bound of null is no bound. An infinite reading arrives as the largest finite "
    "value of its dtype. The Policy gets the observation alone. Return Actions as plain ints, floats and "
    "lists. An Action of the wrong type or shape, or out of bounds, fails the Episode: it is never clipped."
)


class GymBenchmark(SimpleBenchmark):
    """`gymnasium.make(id, **kwargs)` as a Benchmark that scores the mean return.

    In place of `id`, give an environment's class, a function that returns an environment, or one itself.
    `description` replaces the environment's docstring. `succeeded(reward, terminated, info)` judges the
    last step, where `success` is given; by default it reads `info["is_success"]` or `info["success"]`.
    `action_mask` lists the legal Actions in each observation. `info_keys` names numbers of `info` for
    Feedback. `disguise` is a private number, or True for a secret one, that hides which task this is.
    `target` and the other named arguments are those of `SimpleBenchmark`. An environment that has a
    parameter `target` or `action_mask` of its own gets that argument.

    `observation_space` and `action_space` are Gymnasium's; `observations` and `actions` convert their values.
    `parameters` are the arguments that set this task apart from the registered one, under a disguise too.
    """

    def __init__(
        self,
        id: str | EnvSpec | Callable[..., GymEnv] | GymEnv,
        *,
        max_episode_steps: int | None = None,
        description: str | None = None,
        failure_score: float | None = None,
        success: str | None = None,
        succeeded: SuccessTest | None = None,
        contact_sheet: int = 0,
        seed_bits: int | None = None,
        score_range: tuple[float, float] | None = None,
        info_keys: str | Sequence[str] = (),
        disguise: int | bool | None = None,
        **kwargs: Any,
    ) -> None:
        if max_episode_steps is not None and (type(max_episode_steps) is not int or max_episode_steps < 1):
            raise ConfigError(f"max_episode_steps must be a positive int, not {max_episode_steps!r}")
        number, keys = disguises.disguise_number(disguise), info.named_keys(info_keys)
        with seeded_globals(0):  # building may draw from the caller's generators, or seed them
            registered, target = self._register(id, kwargs, max_episode_steps)
            with explained(registered.id), closing(self.make_gymnasium(0)) as env:
                refuse_text_for_flags(registered, self._kwargs)
                self._read_spaces(env, number)
                self.frames_per_second = env.metadata.get("render_fps") or 30
                limit = max_episode_steps or registered.max_episode_steps or self.step_limit(env)
                description = description or self.describe(env)
                if failure_score is None:
                    failure_score = just_under(self.worst_return(env, limit))
                score_range = score_range or known_range(self.env_spec, self._kwargs, env, limit)
        judge = (succeeded or _reports_success) if success else None
        self._reading = Reading(self.observations, self.actions, limit, judge, () if self._disguise else keys)
        self.private_options = {} if number is None else {"disguise": number}
        self.label = self._label()
        told: dict[str, Any] = {"id": registered.id, "description": description, "success": success}
        metadata = {"values": _VALUES, "reward_threshold": plain_value(registered.reward_threshold)}
        if self._disguise:
            told = {"id": disguises.ID, "description": disguises.DESCRIPTION}
            told["success"] = disguises.SUCCESS if success else None
            metadata["reward_threshold"] = None
        elif keys:
            metadata |= {"info_keys": [*keys], "info": info.ABOUT}
        if self._masked:
            told["description"] += f"\n\n{masks.ABOUT}"
        super().__init__(
            self._start,
            **told,
            observation_space=self.observations.description,
            action_space=self.actions.description | ({"legal": masks.LEGAL} if self._masked else {}),
            max_episode_steps=limit,
            failure_score=failure_score,
            metadata=metadata,
            environment_parameters={} if self._disguise else self.parameters,
            contact_sheet=0 if self._disguise else contact_sheet,
            parallel_safe=True,
            # Many environments hand their seed to `numpy.random.seed`, which takes only 32 bits.
            seed_bits=seed_bits or (64 if is_builtin(registered) else 32),
            target=target,
            score_range=score_range,
        )
        if self._disguise:  # -501 says Acrobot
            withheld = {"failure_score": None, "failure_rule": disguises.FAILURE_RULE}
            self.spec = dataclasses.replace(self.spec, metadata={**self.spec.metadata, **withheld})

    def _register(self, source: Any, kwargs: dict[str, Any], limit: int | None) -> tuple[EnvSpec, Any]:
        """Find the environment and sort out its arguments. Gives its registered entry, and the target."""
        source = find_spec(source) if isinstance(source, str) else source
        names = [name for name in _SHARED_NAMES if name in kwargs]
        ours = {name: kwargs.pop(name) for name in names if not parameter(source, name)}
        if type(masked := ours.get("action_mask", False)) is not bool:
            raise ConfigError(f"action_mask is {masked!r:.60}; write true or false")
        self._masked, self._kwargs = masked, {name: fresh(value) for name, value in kwargs.items()}
        given = {"max_episode_steps": limit, "action_mask": masked}
        given = kwargs | {name: value for name, value in given.items() if value}
        self.parameters = {name: published(name, value) for name, value in given.items()}
        with explained("the environment"):
            registered = source if isinstance(source, EnvSpec) else spec_of(source, kwargs)
        # The registry's entry travels with the Benchmark, so that a worker needs no registration. Steps are
        # counted here, which saves a wrapper, unless registered wrappers stand between us and the count.
        limit = limit or registered.max_episode_steps
        self.env_spec = dataclasses.replace(
            registered,
            max_episode_steps=limit if registered.additional_wrappers else None,
            order_enforce=False,
            disable_env_checker=True,
        )
        return registered, ours.get("target", registered.reward_threshold)

    def _read_spaces(self, env: GymEnv, disguise: int | None) -> None:
        id, self._disguise = self.env_spec.id, None
        if disguise is not None:
            self._disguise = disguises.Disguise(id, disguise, env.observation_space, env.action_space)
        shown = self._as_shown(env)
        self.observation_space, self.action_space = shown.observation_space, shown.action_space
        self.observations = wrap_space(self.observation_space, "the observation")
        self.actions = wrap_space(self.action_space)
        if not self.actions.can_act:
            raise BenchmarkError(
                f"{id} takes Actions from {self.action_space}; only Box, Discrete, MultiDiscrete, "
                "MultiBinary, Text, Tuple and Dict spaces can be checked"
            )
        if self._masked:
            shown.reset(seed=0)  # a missing mask is found before anything is spent

    def _as_shown(self, env: GymEnv) -> GymEnv:
        if self._disguise:
            env = disguises.Disguised(env, self._disguise, self._masked)
        return masks.WithLegalActions(env) if self._masked else env

    def _label(self) -> str:
        """A disguised spec has no parameters to tell its variants apart, so its label does."""
        if not self._disguise:
            return self.env_spec.id
        settings = [f"{name}={value!r}" for name, value in self.parameters.items()]
        return ", ".join([self.env_spec.id, *settings, "disguised"])

    @property
    def kwargs(self) -> dict[str, Any]:
        """The environment's arguments. Each reading gives copies, which an environment may change."""
        return {name: fresh(value) for name, value in self._kwargs.items()}

    def make_gymnasium(self, seed: int, **extra: Any) -> GymEnv:
        """Build the environment, which is then reset with `seed`. Override this to wrap or configure it."""
        return gymnasium.make(self.env_spec, **self.kwargs | extra)

    def step_limit(self, env: GymEnv) -> int:
        """The limit of an environment that registers none."""
        return DEFAULT_STEP_LIMIT

    def worst_return(self, env: GymEnv, limit: int) -> float:
        """The least that legal play can earn in `limit` steps; minus infinity if that is not known."""
        return known_worst_return(self.env_spec, self._kwargs, env, limit)

    def describe(self, env: GymEnv) -> str:
        """What the Agent is told when no description is given: the environment's own docstring."""
        if not (text := docstring(env)):
            return f"The Gymnasium environment {self.env_spec.id}. It comes with no description."
        wrappers = "" if is_builtin(self.env_spec) else about_wrappers(env)
        return f"{text}\n\n{wrappers}".rstrip()

    def make_environment(self, episode: EpisodeSpec) -> GymEnvironment:
        return self._start(episode.environment_seed)

    def make_rendered_environment(self, episode: EpisodeSpec) -> GymEnvironment:
        prepare_drawing()
        with explained(f"{self.spec.id} for drawing"):
            try:
                return self._start(episode.environment_seed, render_mode="rgb_array")
            except TypeError as error:
                if not re.search("argument 'render_mode'|takes no arguments", str(error)):
                    raise
                raise BenchmarkError(f"cannot draw {self.spec.id}: {NO_RENDER_MODE}") from error

    def _start(self, seed: int, **extra: Any) -> GymEnvironment:
        env = self.make_gymnasium(seed, **extra)
        if extra:  # MuJoCo's free camera lets the robot walk out of the picture
            with suppress(AttributeError, KeyError):
                if (renderer := env.unwrapped.mujoco_renderer).camera_id == -1:  # type: ignore[attr-defined]
                    renderer.camera_id = renderer.model.camera("track").id
        if not is_builtin(self.env_spec):  # Gymnasium's own draw only from the seed of `reset`
            seed_spaces([*layers(env)], seed)
        return GymEnvironment(self._as_shown(env), seed, self._reading)

    def _extras(self, episodes: Sequence[EpisodeRecord]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        keys = self._reading.info_keys
        return info.gathered(episodes, keys) if keys else super()._extras(episodes)


# The arguments that are the adapter's own, and not the environment's.
OWN_OPTIONS = {*(GymBenchmark.__init__.__kwdefaults__ or ()), *_SHARED_NAMES}


def _reports_success(reward: float, terminated: bool, info: dict[str, Any]) -> Any:
    return info.get("is_success", info.get("success"))
