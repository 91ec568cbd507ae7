"""The task text: the same for every Agent."""

import json
from collections.abc import Sequence

from .._base.json_values import to_json
from ..authoring.contract import BenchmarkSpec
from ..record.config import RunConfig

# The text often travels as one argument of a command, which Linux limits to 128 KiB.
_FIELD_BYTES = 16_000

# Every sentence must hold for any Agent, with or without the sandbox.
_TEXT = """\
Write a Policy that gets the {best} possible {metric} on the Benchmark described at the end. \
Edit the Program in `program/`, submit it, read the Feedback, and repeat; then call `finish`. \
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
import the standard library and {packages}. It must not use the network, other processes or \
files outside itself.

# Your workspace

You start in it, and `$EVOPOLICYGYM_WORKSPACE` is its path.

- Write only in `program/`, which holds a Program to start from, and in `analysis/`, which is for your \
scripts and notes. Change the files in them; do not replace the folders. \
`python` can import what a Policy can.
- `feedback/latest.json` points to the newest Feedback. Each `feedback/submissions/<id>/` has a \
`feedback.json`, with every Episode's outcome{details}, and any `artifacts/`.
{skills}
# Commands

Each prints one line of JSON. Only `submit` costs budget, and a refused request costs nothing.

    evopolicygym-session submit program --episodes 0:2,4   play indices 0, 1 and 4
    evopolicygym-session check            load the Program without playing
    evopolicygym-session status           budget, time left, Submissions so far
    evopolicygym-session compare ID ID    paired difference on shared indices
    evopolicygym-session restore ID       put an earlier Program back in program/
    evopolicygym-session finish ID{more}    name your best and end the Run

`submit` waits for its Episodes, which can take minutes, and prints an ID such as `submission-000001`. \
If it is cut off, they still count: look at `status` before you repeat it.

# Rules and limits

- Budget: {budget} Episodes, from a pool with indices 0 to {last_index}. An index is the same Episode \
every time, and every use is charged.
- At most {submissions} Submissions, of at most {episode_limit} Episodes each. {spending}
- Time: {agent_seconds:g} s of wall-clock time, your thinking and the Evaluations included.
- Meet the Environment only through `submit`. Do not run or look for its simulator, its seeds or the \
Run's record. Do not use the internet or install anything.
- Call `finish` before your time ends. Only what you have submitted counts. {selection}{assessment}

# The Benchmark: {id}

{description}

An Episode has at most {steps} steps.

{fields}
"""


def task_text(
    spec: BenchmarkSpec, config: RunConfig, skills: Sequence[str] = (), packages: Sequence[str] = ("numpy",)
) -> str:
    validation, assessment = config.validation, config.assessment
    fields = ("observation_space", "action_space", "environment_parameters", "metadata")
    return _TEXT.format(
        best="highest" if spec.score_direction == "maximize" else "lowest",
        metric=spec.primary_metric,
        episode_seconds=config.episode_timeout_seconds,
        packages=", ".join(packages),
        details=", the cause of any failure and the end of what it printed" if config.policy_details else "",
        skills="".join(f"- Read `skills/{name}/SKILL.md` before you begin.\n" for name in skills),
        more=" ..." if config.candidate_limit > 1 else "    ",
        budget=config.episode_budget,
        last_index=config.pool_size - 1,
        submissions=config.submission_limit,
        episode_limit=config.episode_limit,
        spending="You must spend the whole budget." if config.must_spend_budget else "You may finish early.",
        agent_seconds=config.agent_timeout_seconds,
        selection=(
            f"Name up to {validation.max_candidates} Submissions: the Host keeps the one that does best on "
            f"{validation.episodes_per_candidate} private Episodes."
            if validation
            else "Name one Submission."
        ),
        assessment=f" Your result is its score on {assessment.episodes} held-out Episodes."
        if assessment
        else "",
        id=spec.id,
        description=_bounded(spec.description.strip(), 3 * _FIELD_BYTES),
        steps=spec.max_episode_steps,
        fields="\n\n".join(
            f"{name}: {_bounded(json.dumps(to_json(getattr(spec, name)), ensure_ascii=False), _FIELD_BYTES)}"
            for name in fields
        ),
    )


def resumed_text(submissions: int, episodes_remaining: int, seconds_remaining: float) -> str:
    return (
        "\n# Where you stand\n\nThis Run was interrupted and now carries on. The workspace is as it was. "
        f"Submissions so far: {submissions}. Budget left: {episodes_remaining} Episodes. "
        f"Time left: {seconds_remaining:.0f} s. Begin with `evopolicygym-session status` and your notes.\n"
    )


def _bounded(text: str, size: int) -> str:
    if len(encoded := text.encode()) <= size:
        return text
    return encoded[:size].decode(errors="ignore") + " ... (`evopolicygym-session task` has all of it)"
