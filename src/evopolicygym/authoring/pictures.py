"""Sheets of pictures: of an Episode's own image observations, or drawn in a replay after it was scored."""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from ..artifacts import Artifact
from ..errors import ConfigError
from ..spaces.model import Array, Place, Space
from .contract import EpisodeRecord, EpisodeSpec
from .opening import open_environment
from .replay import Diverged, replay

MAX_SHEETS, OBSERVATION_SHEETS = 16, 2
_SMALLEST_IMAGE = 16
FRAMES, COLUMNS, TILE, CAPTION = 12, 4, 320, 16
ABOUT_OBSERVATION_SHEETS = (
    f"artifacts/observations/NNNN.png shows up to {FRAMES} of the images that the Policy saw in each of a "
    f"Submission's first {OBSERVATION_SHEETS} Episodes."
)


def describe_contact_sheets(count: int) -> str | None:
    """What the Agent is told. Refuses, before anything is spent, a request that cannot be met."""
    if not isinstance(count, int) or not 0 <= count <= MAX_SHEETS:
        raise ConfigError(f"contact_sheet is a number of Episodes from 0 to {MAX_SHEETS}, not {count!r}")
    if not count:
        return None
    return (
        f"pictures/NNNN.png shows up to {FRAMES} moments of each of a Submission's first {count:d} Episodes."
    )


def contact_sheets(make: Callable[[EpisodeSpec], Any], episodes: Sequence[EpisodeRecord]) -> list[Artifact]:
    sheets = []
    for position, record in enumerate(episodes):
        with open_environment(make, record.episode) as environment:
            content = _sheet(list(_moments(environment, record)))
        sheets.append(Artifact(f"pictures/{position:04}.png", "image/png", content, "bulk"))
    return sheets


def image_place(space: Space) -> Place | None:
    """Where an observation holds its first image. A small grid of codes is none."""
    for place, leaf in space.leaves():
        if isinstance(leaf, Array) and leaf.dtype == "uint8" and leaf.shape[2:] in ((), (1,), (3,)):
            sides = leaf.shape[:2]
            if len(sides) == 2 and all(type(side) is int and side >= _SMALLEST_IMAGE for side in sides):
                return place
    return None


def observation_sheets(place: Place, episodes: Sequence[EpisodeRecord]) -> list[Artifact]:
    """What the Policy itself saw, so no Environment is needed."""
    import numpy as np

    sheets = []
    for position, record in enumerate(episodes[:OBSERVATION_SHEETS]):
        steps = sorted(_spread(record.steps))
        images = [reduce(getitem, place, seen) for seen in record.observations(steps)]  # type: ignore[arg-type]
        frames = [np.asarray(image).astype(np.uint8).squeeze() for image in images]
        content = _sheet([(f"step {step}", frame) for step, frame in zip(steps, frames, strict=True)])
        sheets.append(Artifact(f"observations/{position:04}.png", "image/png", content, "bulk"))
    return sheets


def _spread(steps: int) -> set[int]:
    return {round(steps * place / (FRAMES - 1)) for place in range(FRAMES)}


def _moments(environment: Any, record: EpisodeRecord) -> Iterator[tuple[str, Any]]:
    """Captions and frames, evenly spread from the reset to the last step."""
    wanted = _spread(record.steps)
    environment.reset()
    yield "start", environment.render().copy()
    total = 0.0
    with suppress(Diverged):  # later pictures would show an Episode that never was
        for number, step in enumerate(replay(environment, record.actions, record.rewards), 1):
            total += step.reward
            if number in wanted:
                yield f"step {number}, return {total:.4g}", environment.render().copy()


def _sheet(moments: list[tuple[str, Any]]) -> bytes:
    from PIL import Image, ImageDraw, ImageOps

    tiles = [Image.fromarray(frame) for _, frame in moments]
    small = max(tiles[0].size) < TILE  # then each pixel stays sharp
    method = Image.Resampling.NEAREST if small else Image.Resampling.BILINEAR
    tiles = [ImageOps.contain(tile, (TILE, TILE), method) for tile in tiles]
    width, height = tiles[0].width + 2, tiles[0].height + CAPTION
    sheet = Image.new("RGB", (width * min(len(tiles), COLUMNS), height * math.ceil(len(tiles) / COLUMNS)))
    for place, ((caption, _), tile) in enumerate(zip(moments, tiles, strict=True)):
        left, top = place % COLUMNS * width, place // COLUMNS * height
        ImageDraw.Draw(sheet).text((left + 2, top + 2), caption, "white")
        sheet.paste(tile, (left, top + CAPTION))
    buffer = io.BytesIO()
    sheet.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
