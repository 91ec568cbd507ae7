"""The one adapter from Gymnasium to a Benchmark."""

import dataclasses
import inspect
import re
from contextlib import closing, suppress
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from ..authoring import EpisodeSpec, SimpleBenchmark
from ..errors import BenchmarkError, ConfigError
from .environment import NO_RENDER_MODE, GymEnv, GymEnvironment, SuccessTest, prepare_drawing
from .failure import is_builtin, just_under, known_worst_return
from .registry import explained, find_spec, refuse_text_for_flags
from .spaces import plain_value, wrap_space

DEFAULT_STEP_LIMIT = 1000

_VALUES = (
    "A space with the encoding 'list' arrives as a plain list, one with 'tensor' as a TensorValue, which "
    "numpy.asarray() reads. A bound of null is no bound. Return Actions as plain ints, floats and lists. "
    "An Action of the wrong type or shape, or out of bounds, fails the Episode: it is never clipped."
)
_UNHELPFUL_SECTION = re.compile(
    r"^## (Version History|References|Credits|Vectori[sz]ed).*?(?=^## |\Z)", re.M | re.S
)


class GymBenchmark(SimpleBenchmark):
    """`gymnasium.make(id, **kwargs)` as a Benchmark that scores the mean return.

    `description` replaces the environment's docstring. `succeeded(reward, terminated, info)` judges the
    last step, where `success` is given; by default it reads `info["is_success"]` or `info["success"]`.
    The other named arguments are those of `SimpleBenchmark`.

    `observation_space` and `action_space` are Gymnasium's; `observations` and `actions` convert their values.
    """

    def __init__(
        self,
        id: str | EnvSpec,
        *,
        max_episode_steps: int | None = None,
        description: str | None = None,
        failure_score: float | None = None,
        success: str | None = None,
        succeeded: SuccessTest | None = None,
        contact_sheet: int = 0,
        seed_bits: int | None = None,
        **kwargs: Any,
    ) -> None:
        if max_episode_steps is not None and (type(max_episode_steps) is not int or max_episode_steps < 1):
            raise ConfigError(f"max_episode_steps must be a positive int, not {max_episode_steps!r}")
        registered = find_spec(id) if isinstance(id, str) else id
        limit = max_episode_steps or registered.max_episode_steps
        # The registry's entry travels with the Benchmark, so that a worker needs no registration. Steps are
        # counted here, which saves a wrapper, unless registered wrappers stand between us and the count.
        self.env_spec = dataclasses.replace(
            registered,
            max_episode_steps=limit if registered.additional_wrappers else None,
            order_enforce=False,
            disable_env_checker=True,
        )
        self.kwargs = kwargs
        self._succeeded = (succeeded or _reports_success) if success else None
        with explained(registered.id), closing(self.make_gymnasium(0)) as env:
            refuse_text_for_flags(registered, kwargs)
            self.observation_space, self.action_space = env.observation_space, env.action_space
            self.frames_per_second = env.metadata.get("render_fps") or 30
            limit = limit or self.step_limit(env)
            description = description or self.describe(env)
            if failure_score is None:
                failure_score = just_under(self.worst_return(env, limit))
        self.observations = wrap_space(self.observation_space, "the observation")
        self.actions = wrap_space(self.action_space)
        if not self.actions.can_act:
            raise BenchmarkError(
                f"{registered.id} takes Actions from {self.action_space}; only Box, Discrete, MultiDiscrete, "
                "MultiBinary, Text, Tuple and Dict spaces can be checked"
            )
        parameters = kwargs | ({"max_episode_steps": max_episode_steps} if max_episode_steps else {})
        super().__init__(
            self._start,
            id=registered.id,
            description=description,
            observation_space=self.observations.description,
            action_space=self.actions.description,
            max_episode_steps=limit,
            failure_score=failure_score,
            success=success,
            metadata={"values": _VALUES, "reward_threshold": plain_value(registered.reward_threshold)},
            environment_parameters={name: plain_value(value) for name, value in parameters.items()},
            contact_sheet=contact_sheet,
            parallel_safe=True,
            # Many environments hand their seed to `numpy.random.seed`, which takes only 32 bits.
            seed_bits=seed_bits or (64 if is_builtin(registered) else 32),
        )

    def make_gymnasium(self, seed: int, **extra: Any) -> GymEnv:
        """Build the environment, which is then reset with `seed`. Override this to wrap or configure it."""
        return gymnasium.make(self.env_spec, **self.kwargs | extra)

    def step_limit(self, env: GymEnv) -> int:
        """The limit of an environment that registers none."""
        return DEFAULT_STEP_LIMIT

    def worst_return(self, env: GymEnv, limit: int) -> float:
        """The least that legal play can earn in `limit` steps; minus infinity if that is not known."""
        return known_worst_return(self.env_spec, self.kwargs, env, limit)

    def describe(self, env: GymEnv) -> str:
        """What the Agent is told when no description is given: the environment's own docstring."""
        classes = type(env.unwrapped).__mro__
        own = [kind.__doc__ for kind in classes[: classes.index(gymnasium.Env)] if kind.__doc__]
        text = _UNHELPFUL_SECTION.sub("", inspect.cleandoc(own[0])).strip() if own else ""
        return text or f"The Gymnasium environment {self.env_spec.id}. It comes with no description."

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
        limit = self.spec.max_episode_steps
        return GymEnvironment(env, seed, self.observations, self.actions, limit, self._succeeded)


def _reports_success(reward: float, terminated: bool, info: dict[str, Any]) -> Any:
    return info.get("is_success", info.get("success"))
