"""The task text: the same for every Agent."""

import json
import math
from collections.abc import Sequence

from .._base.json_values import to_json
from ..authoring.contract import BenchmarkSpec
from ..record.config import RunConfig
from ..record.events import is_prose

# The text often travels as one argument of a command, which Linux limits to 128 KiB.
_FIELD_BYTES = 14_000

# Every sentence must hold for any Agent, with or without the sandbox.
_TEXT = """\
Write a Policy that gets the {best} possible {metric} on the Benchmark described at the end. {course} \
You work alone: nobody will answer a question, and the Run ends when you stop.

# Your Program

`program/policy.py` must define `make_policy(context)`, which returns an object with \
`act(observation)`. Each Episode starts a fresh process, calls `make_policy` once, and calls `act` \
for every step. Nothing carries over to the next Episode, so what you learn must go into the files.

- `context` has the attributes `observation_space`, `action_space`, `environment_parameters` and \
`metadata`, as given at the end, and `policy_seed`.
- Observations and Actions are plain Python: None, bool, int, finite float, str, bytes, list, tuple, \
dict, or `evopolicygym.policy.TensorValue`, which `numpy.asarray` reads. Convert NumPy values with \
`.tolist()` or `.item()` before you return them.
- An invalid Action is never clipped or repaired. It fails the Episode, as does an exception or \
more than {episode_seconds:g} s of the Policy's own time in one Episode. Failed Episodes count in the score.
- A Program may hold other modules and data files (1,000 files, 16 MiB each, 64 MiB in all), and may \
import only the standard library and {packages}. It must not use the network, other processes or \
files outside itself.

# Your workspace

You start in it, and `$EVOPOLICYGYM_WORKSPACE` is its path.

- Write only in `program/`, which holds a Program to start from, in `analysis/`, which is for your \
scripts and notes, and in `$TMPDIR`. Change the files in them; do not replace the folders.
- `python` can import what a Policy can, and for your analysis also SciPy, Matplotlib and Pillow. \
The workspace is an empty Git repository, for your own use.
{feedback}{skills}
# Commands

Each prints one line of JSON. Only `submit` costs budget, and a refused request costs nothing.

{commands}

`submit` waits for its Episodes, which can take minutes, and prints an ID such as `submission-000001`. \
{scores}If it is cut off, they still count: look at `status` before you repeat it.

# Rules and limits

- {budget}
- Time: {time}
- Meet the Environment only through `submit`. Do not run or look for its simulator, its seeds or the \
Run's record. You may write a simulator of your own. Do not use the internet or install anything.
- Call `finish` before your time ends. Only what you have submitted counts. {selection}{assessment}

# The Benchmark: {id}

{description}

An Episode has at most {steps} steps.

{fields}
"""
_COURSE = "Edit the Program in `program/`, submit it, read the Feedback, and repeat; then call `finish`."
_BLIND_COURSE = (
    "You have one Submission, and will see no Feedback: no score, no trace, no failure. "
    "Write the best Program that you can in `program/`, submit it on one Episode, and call `finish`."
)
_FEEDBACK = (
    "- `feedback/latest.json` points to the newest Feedback. Each `feedback/submissions/<id>/` has a "
    "`feedback.json`, with every Episode's outcome{details}, and any `artifacts/`.\n"
)
_DETAILS = " and the cause of any failure, `logs/episode-<index>.log` with the last 256 KiB printed"
_ABOUT_FEEDBACK = ("traces", "pictures", "observation_sheets", "info")  # in a spec's metadata
_COMMANDS = {
    "submit program --episodes 0:2,4": "play indices 0, 1 and 4; --note TEXT keeps your reason",
    "check": "call act on made-up observations, and check its Actions",
    "try [ID]": "where act first differs from the latest Submission, on up to 8 traces",
    "status": "budget, time left, the latest Submissions, the one in play",
    "compare ID ID": "paired difference on shared indices",
    "restore ID": "put an earlier Program back in program/",
}
_BLIND_COMMANDS = {
    "check": _COMMANDS["check"],
    "submit program --episodes 0": "your one Submission",
    "status": "time left, and whether you have submitted",
}


def task_text(
    spec: BenchmarkSpec, config: RunConfig, skills: Sequence[str] = (), packages: Sequence[str] = ("numpy",)
) -> str:
    details = _DETAILS if config.policy_details else ""
    held_out = config.assessment.episodes if config.assessment else 0
    return _TEXT.format(
        best="highest" if spec.score_direction == "maximize" else "lowest",
        metric=spec.primary_metric,
        course=_BLIND_COURSE if config.blind else _COURSE,
        episode_seconds=config.episode_timeout_seconds,
        packages=", ".join(packages),
        feedback="" if config.blind else _FEEDBACK.format(details=details),
        skills="".join(f"- Read `skills/{name}/SKILL.md` before you begin.\n" for name in skills),
        commands=_commands(config),
        scores="" if config.blind else "It lists up to 16 Episodes' scores, and the quartiles of more. ",
        budget=_budget(config),
        time=_time(config),
        selection=_selection(config),
        assessment=f" Your result is its score on {held_out} held-out Episodes." if held_out else "",
        id=spec.id,
        description=_bounded(spec.description.strip(), 3 * _FIELD_BYTES),
        steps=spec.max_episode_steps,
        fields=_fields(spec, config.blind),
    )


def _commands(config: RunConfig) -> str:
    finish = "finish ID ..." if config.candidate_limit > 1 and not config.blind else "finish ID"
    commands = (_BLIND_COMMANDS if config.blind else _COMMANDS) | {finish: "name your best and end the Run"}
    return "\n".join(
        f"    evopolicygym-session {words:<32}  {meaning}" for words, meaning in commands.items()
    )


def _budget(config: RunConfig) -> str:
    if config.blind and not config.must_spend_budget:
        return "One Submission. It makes no difference which Episodes it plays, so one will do."
    spending = "You must spend the whole budget." if config.must_spend_budget else "You may finish early."
    return (
        f"Budget: {config.episode_budget} Episodes, from a pool with indices 0 to {config.pool_size - 1}. "
        "An index is the same Episode every time, and every use is charged.\n"
        f"- At most {config.submission_limit} Submissions, of at most {config.episode_limit} Episodes each. "
        f"{spending}"
    )


def _time(config: RunConfig) -> str:
    if not config.agent_timeout_seconds:
        return "no limit."
    return f"{config.agent_timeout_seconds:g} s of wall-clock time, thinking and Evaluations included."


def _selection(config: RunConfig) -> str:
    if not config.validation or config.blind:
        return "Name one Submission."
    return (
        f"Name up to {config.validation.max_candidates} Submissions: the Host keeps the one that does best "
        f"on {config.validation.episodes_per_candidate} private Episodes."
    )


def _fields(spec: BenchmarkSpec, blind: bool) -> str:
    """The spec's values as JSON, and the sentences among its metadata as prose."""
    prose = {name: str(text) for name, text in spec.metadata.items() if is_prose(text)}
    values = {
        "observation_space": spec.observation_space,
        "action_space": spec.action_space,
        "environment_parameters": spec.environment_parameters,
        "metadata": {name: value for name, value in spec.metadata.items() if name not in prose},
    }
    parts = [f"{name}: {json.dumps(to_json(value), ensure_ascii=False)}" for name, value in values.items()]
    told = {name: text for name, text in prose.items() if not (blind and name in _ABOUT_FEEDBACK)}
    notes = "\n\n".join(f"{name.replace('_', ' ').capitalize()}: {text}" for name, text in told.items())
    return "\n\n".join(_bounded(part, _FIELD_BYTES) for part in (*parts, notes) if part)


def resumed_text(submissions: int, episodes_remaining: int, seconds_remaining: float) -> str:
    time_left = f"Time left: {seconds_remaining:.0f} s. " if math.isfinite(seconds_remaining) else ""
    return (
        "\n# Where you stand\n\nThis Run was interrupted and now carries on. The workspace is as it was. "
        f"Submissions so far: {submissions}. Budget left: {episodes_remaining} Episodes. "
        f"{time_left}Begin with `evopolicygym-session status` and your notes.\n"
    )


def _bounded(text: str, size: int) -> str:
    if len(encoded := text.encode()) <= size:
        return text
    return encoded[:size].decode(errors="ignore") + " ... (`evopolicygym-session task` has all of it)"
