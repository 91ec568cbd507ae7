from pathlib import Path
from typing import Any

import click

from ...errors import ConfigError
from ..output import counter, json_option, print_json, print_table, results_only
from ..trust import benchmark_of, benchmark_options


@click.command()
@click.argument("path", metavar="RECORD|TRACE", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--stage",
    type=click.Choice(["submission", "validation", "assessment"]),
    help="Training, Validation or held-out Episodes.  [default: the latest]",
)
@click.option("--submission", metavar="ID", help="An id or its number.  [default: the final one]")
@click.option(
    "--episode",
    metavar="N",
    help="first, best, worst, a pool index in training, or else a position from 0.  [default: first]",
)
@click.option("--out", type=click.Path(path_type=Path), help="A .gif or .mp4 file.  [default: a GIF here]")
@click.option("--speed", type=float, help="A multiple of real time.  [default: 1, or what fits in 10 s]")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@benchmark_options
@click.option("--environment", metavar="MODULE:FACTORY", help="The environment of a Trace from `explore`.")
@json_option
def command(path: Path, environment: str | None, as_json: bool, **given: Any) -> None:
    """Make a video of a recorded Episode, or check a Trace.

    The Episode's Actions are played again and each reward is checked. No Policy is run.

    \b
    Examples:
      evopolicygym replay runs/cartpole
      evopolicygym replay runs/cartpole --submission 3 --episode worst --out worst.mp4
      evopolicygym replay findings/best.json --environment game.py:Game
    """
    if path.is_dir():
        if environment:
            raise ConfigError("--environment goes with a Trace file; for a record, use --benchmark")
        _film(path, as_json, **given)
        return
    if (path.parent / "journal.jsonl").exists() and not environment:
        raise ConfigError(f"give the record's folder, {path.parent}, not a file in it")
    if any(given.values()):
        raise ConfigError("a Trace has no video, so it takes only --environment and --json")
    from ..traces import replay_trace

    replay_trace(path, environment, as_json)


def _film(path: Path, as_json: bool, out: Path | None, speed: float | None, **given: Any) -> None:
    from ...report import find_episode, write_video
    from ...run import Record

    record = Record(path)
    found = find_episode(
        record, stage=given["stage"], submission=given["submission"], episode=given["episode"] or "first"
    )
    source = found.submission_id if found.stage == "submission" else f"{found.submission_id}-{found.stage}"
    name = "-".join(record.path.parts[-3:]) if record.path.name.isdigit() else record.path.name  # a repeat
    out = out or Path(f"{name.lstrip('/-')}-{source}-{found.number}.gif")
    with results_only(), counter("Step", found.summary.steps) as show:
        benchmark = benchmark_of(given)(record)
        film = write_video(
            record, found, benchmark, out, speed=speed, overwrite=given["force"], progress=show
        )
    result = {
        "video": str(out),
        "stage": found.stage,
        "submission_id": found.submission_id,
        "episode": found.number,
        "steps": found.summary.steps,
        "reward": found.summary.reward,
        "failure": found.summary.failure,
        "speed": film.speed,
        "frames": film.frames,
        "seconds": round(film.seconds, 2),
    }
    if as_json:
        print_json(result)
    else:
        print_table((name.removesuffix("_id").capitalize(), value) for name, value in result.items())
