"""A recorded Episode as a GIF or an MP4. Frames stream to FFmpeg, so a long one takes no more memory."""

import math
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._base.files import StrPath
from .._base.outputs import new_output, require_extra
from ..authoring.contract import Benchmark
from ..authoring.opening import open_environment
from ..authoring.replay import replay, replaying
from ..errors import BenchmarkError, ConfigError, EvoPolicyGymError
from ..evaluation import EvaluationConfig
from ..evaluation.episode import Limits, Planned
from ..evaluation.local import EvaluationSetup
from ..evaluation.plans import evaluation_plan
from ..evaluation.playing import play_plan
from ..evaluation.standalone import OnProgress, ignore_progress
from ..execution.backend import Execution
from ..execution.choice import or_default
from ..program import Program
from ..record import Record, Trajectory
from ..record.episodes import RecordedEpisode
from ..results import EpisodeSummary
from ..run.identity import require_same_spec

if TYPE_CHECKING:
    from PIL.Image import Image

_MOST_FRAMES_A_SECOND, _USUAL_SECONDS = 30, 10
_NARROWEST, _CAPTION_HEIGHT = 320, 24
_ENCODINGS = {
    # One palette for the whole film would keep every frame in memory.
    ".gif": "-vf split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none -f gif",
    ".mp4": "-c:v libx264 -preset veryfast -crf 25 -pix_fmt yuv420p -movflags +faststart -f mp4",
}


@dataclass(frozen=True)
class Film:
    speed: float
    frames: int
    seconds: float
    last_frame: Image


def write_video(
    record: Record,
    episode: RecordedEpisode,
    benchmark: Benchmark,
    out_path: StrPath,
    *,
    speed: float | None = None,
    overwrite: bool = False,
    progress: OnProgress = ignore_progress,
) -> Film:
    """Replay the Episode's Actions and film them. If a reward differs from the record, nothing is written.

    `speed` is a multiple of real time. By default it is 1, or what fits the Episode into ten seconds.
    """
    _require_video_name(out_path)
    if speed is not None and not 0.01 <= speed <= 1000:
        raise ConfigError(f"the speed is a multiple of real time from 0.01 to 1000, not {speed}")
    require_same_spec(record, benchmark)
    with new_output(Path(out_path), overwrite) as partial:
        speed = speed or fitting_speed(benchmark, episode.summary.steps)
        return film(benchmark, episode.trajectory, partial, speed, progress=progress)


def film_program(
    program: Program,
    benchmark: Benchmark,
    out: Path,
    execution: Execution | None,
    config: EvaluationConfig,
    overwrite: bool,
) -> Film:
    """Play the first Episode of an Evaluation, and film it."""
    _require_video_name(out)
    require_extra("video", "PIL", "imageio_ffmpeg")
    plan = evaluation_plan(benchmark, config.split, config.seed, config.episodes)
    setup = EvaluationSetup(program, benchmark, Limits.of(config))
    with new_output(out, overwrite) as partial:
        summary, trajectory = play_once(setup, plan[0], or_default(execution))
        return film(benchmark, trajectory, partial, fitting_speed(benchmark, summary.steps))


def play_once(
    setup: EvaluationSetup, planned: Planned, execution: Execution
) -> tuple[EpisodeSummary, Trajectory]:
    outcome = play_plan(setup, [planned], execution, workers=1)
    (record,) = outcome.records
    return outcome.result.episodes[0], Trajectory(*planned, record.actions, record.rewards)


def _require_video_name(path: StrPath) -> None:
    if Path(path).suffix.lower() not in _ENCODINGS:
        raise ConfigError(f"the name of a video ends in .gif or .mp4, unlike {str(path)!r}")


def fitting_speed(benchmark: Benchmark, steps: int) -> int:
    return math.ceil(steps / _steps_per_second(benchmark) / _USUAL_SECONDS) or 1


def _steps_per_second(benchmark: Benchmark) -> float:
    return float(getattr(benchmark, "frames_per_second", 30))


def film(
    benchmark: Benchmark,
    trajectory: Trajectory,
    path: Path,
    speed: float,
    largest: int = 1080,
    progress: OnProgress = ignore_progress,
) -> Film:
    require_extra("video", "PIL", "imageio_ffmpeg")
    rate = _steps_per_second(benchmark) * speed
    stride = math.ceil(rate / _MOST_FRAMES_A_SECOND)
    with closing(_frames(benchmark, trajectory, stride, largest, progress)) as frames:  # type: ignore[type-var]
        last, count = next(frames), 0
        with _encoder(path, last.size, rate / stride) as pipe:
            for frame in chain([last], frames):
                pipe.write(frame.tobytes())
                last, count = frame, count + 1
    return Film(speed, count, count * stride / rate, last)


def _frames(
    benchmark: Benchmark, trajectory: Trajectory, stride: int, largest: int, progress: OnProgress
) -> Iterator[Image]:
    if not (make := getattr(benchmark, "make_rendered_environment", None)):
        raise BenchmarkError(f"{benchmark.spec.id} has no pictures: it needs make_rendered_environment()")
    with replaying(), open_environment(make, trajectory.episode) as environment:
        environment.reset()
        size = _size(first := environment.render(), largest)
        yield _captioned(first, size, "step 0")
        total = 0.0
        for number, step in enumerate(replay(environment, trajectory.actions, trajectory.rewards), 1):
            total += step.reward
            if not number % stride or number == len(trajectory.actions):
                yield _captioned(environment.render(), size, f"step {number}    return {total:.5g}")
                progress(number)


def _size(pixels: Any, largest: int) -> tuple[int, int]:
    """Wide enough for the caption, and even on both sides, as H.264 demands."""
    height, width = pixels.shape[:2]
    scale = min(math.ceil(_NARROWEST / width), largest / max(width, height))
    return 2 * math.ceil(width * scale / 2), 2 * math.ceil(height * scale / 2)


def _captioned(pixels: Any, size: tuple[int, int], caption: str) -> Image:
    from PIL import Image, ImageDraw

    picture, frame = Image.fromarray(pixels), Image.new("RGB", (size[0], size[1] + _CAPTION_HEIGHT))
    method = Image.Resampling.NEAREST if size[0] >= picture.width else Image.Resampling.BILINEAR
    frame.paste(picture.resize(size, method), (0, _CAPTION_HEIGHT))
    ImageDraw.Draw(frame).text((6, 3), caption, "white", font_size=14)
    return frame


@contextmanager
def _encoder(path: Path, size: tuple[int, int], rate: float) -> Iterator[Any]:
    from imageio_ffmpeg import get_ffmpeg_exe

    source = f"-v error -f rawvideo -pix_fmt rgb24 -s {size[0]}x{size[1]} -r {rate:.6f} -i -"
    command = [get_ffmpeg_exe(), *source.split(), *_ENCODINGS[path.suffix.lower()].split(), str(path)]
    with tempfile.TemporaryFile() as log:
        # A broken pipe means that FFmpeg has failed, and its log says why.
        with (
            suppress(BrokenPipeError),
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log) as ffmpeg,
        ):
            yield ffmpeg.stdin
        if ffmpeg.returncode:
            log.seek(0)
            raise EvoPolicyGymError(f"FFmpeg failed: {log.readline().decode(errors='replace').strip()}")
