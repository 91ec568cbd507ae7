import math
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..._base.text import plain
from ...errors import ConfigError, ProgramSourceError
from ..options import (
    SEED,
    benchmark_argument,
    episode_timeout_option,
    execution_options,
    import_advice,
    load_program,
    workers_option,
)
from ..output import counter, json_option, print_json, print_table

if TYPE_CHECKING:
    from ...results import EvaluationResult

_MOST_ROWS = 32
_ADVICE = {"timeout": "--episode-timeout sets that limit.\n"}


@click.command()
@click.argument("program", type=click.Path(path_type=Path))
@benchmark_argument
@click.option("--episodes", type=click.IntRange(min=1), default=16, help="How many to play.")
@click.option("--split", default="validation", help="Usually train, validation or test.")
@click.option("--seed", type=SEED, default=0, help="The same seed gives the same Episodes.")
@episode_timeout_option
@workers_option
@click.option(
    "--artifacts", type=click.Path(path_type=Path), help="A folder to write traces and pictures to."
)
@click.option("--video", type=click.Path(path_type=Path), help="A .gif or .mp4 of the first Episode.")
@click.option("--force", is_flag=True, help="Replace the video if it exists.")
@execution_options
@json_option
def command(program: Path, benchmark: str, options: dict[str, Any], as_json: bool, **given: Any) -> None:
    """Score a Program: a folder with a policy.py, or one Python file.

    \b
    Example:
      evopolicygym init CartPole-v1 mine
      evopolicygym evaluate mine CartPole-v1 --episodes 32
    """
    from ..._base.json_values import to_json
    from ...catalog import load_benchmark
    from ...evaluation import EvaluationConfig, evaluate
    from ...evaluation.playing import loaded as compiled
    from ...execution.choice import or_default

    if not program.exists() and Path(benchmark).exists():
        raise ConfigError(f"the Program comes first: evopolicygym evaluate {benchmark} {program}")
    if (artifacts := given["artifacts"]) and artifacts.exists() and any(artifacts.iterdir()):
        raise ConfigError(f"{artifacts} is not empty; choose a new folder for the artifacts")
    captured, loaded = load_program(program), load_benchmark(benchmark, options)
    with compiled(captured, or_default(given["execution"])) as ready:
        problem = ready.problem
    if problem:
        raise ProgramSourceError(problem)
    settings = {name: given[name] for name in ("episodes", "split", "seed", "workers")}
    config = EvaluationConfig(episode_timeout_seconds=given["episode_timeout"], **settings)
    if video := given["video"]:
        from ...report.video import film_program

        film_program(captured, loaded, video, given["execution"], config, given["force"])
        click.echo(f"Wrote {video}", err=True)
    with counter("Episode", config.episodes) as show:
        result = evaluate(captured, loaded, execution=given["execution"], config=config, progress=show)
    for artifact in result.feedback.artifacts if artifacts else ():
        (file := artifacts / artifact.name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(artifact.content)
    if artifacts:
        click.echo(f"Wrote {len(result.feedback.artifacts)} files to {artifacts}", err=True)
    if as_json:
        digests = {
            name: getattr(result, name) for name in ("benchmark_id", "environment_digest", "program_digest")
        }
        feedback = {"score": result.feedback.score, "content": to_json(result.feedback.content)}
        print_json({**digests, **feedback, "episodes": result.episodes})
    else:
        _print_result(result, loaded.spec.primary_metric)


def _print_result(result: EvaluationResult, metric: str) -> None:
    from statistics import stdev

    episodes = result.episodes
    rows = [(number, e.reward, e.steps, e.failure or "") for number, e in enumerate(episodes[:_MOST_ROWS])]
    print_table(rows, header=("Episode", "Return", "Steps", "Failure"))
    if len(episodes) > _MOST_ROWS:
        click.echo(f"... and {len(episodes) - _MOST_ROWS} more; --json has all.")
    if talker := next((episode for episode in episodes if episode.output), None):
        tail = "\n".join(talker.output.splitlines()[-10:])
        click.echo(f"\nThe end of what Episode {episodes.index(talker)} printed:\n{plain(tail)}")
    for code, count in Counter(episode.failure for episode in episodes if episode.failure).items():
        first = next(episode for episode in episodes if episode.failure == code)
        click.echo(
            f"\n{count} of {len(episodes)} failed with {code}. The first:\n{plain(first.detail or '')}"
        )
        click.echo(import_advice(first.detail or "") or _ADVICE.get(code, ""), nl=False)
    returns = [episode.reward for episode in episodes if episode.reward is not None]
    spread = ""
    if len(returns) < len(episodes):
        spread = ", failed Episodes included"
    elif len(returns) > 1 and math.isclose(sum(returns) / len(returns), result.feedback.score):
        spread = f", standard error {stdev(returns) / len(returns) ** 0.5:.3g}"
    click.echo(
        f"\nScore: {result.feedback.score:.6g} ({plain(metric)} over {len(episodes)} Episodes{spread})"
    )
