"""Contact sheets: an Episode's Actions are replayed after it was scored, and some steps are drawn."""

import importlib.util
import io
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from ..artifacts import Artifact
from ..errors import BenchmarkError, ConfigError
from .contract import EpisodeRecord, EpisodeSpec
from .opening import open_environment
from .replay import Diverged, replay

MAX_SHEETS = 16
FRAMES, COLUMNS, TILE, CAPTION = 12, 4, 320, 16


def describe_contact_sheets(count: int) -> str | None:
    """What the Agent is told. Refuses, before anything is spent, a request that cannot be met."""
    if not isinstance(count, int) or not 0 <= count <= MAX_SHEETS:
        raise ConfigError(f"contact_sheet is a number of Episodes from 0 to {MAX_SHEETS}, not {count!r}")
    if not count:
        return None
    if not importlib.util.find_spec("PIL"):
        raise BenchmarkError("contact sheets need Pillow: pip install pillow")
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


def _moments(environment: Any, record: EpisodeRecord) -> Iterator[tuple[str, Any]]:
    """Captions and frames, evenly spread from the reset to the last step."""
    wanted = {round(record.steps * place / (FRAMES - 1)) for place in range(FRAMES)}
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

    tiles = [ImageOps.contain(Image.fromarray(frame), (TILE, TILE)) for _, frame in moments]
    width, height = tiles[0].width + 2, tiles[0].height + CAPTION
    sheet = Image.new("RGB", (width * min(len(tiles), COLUMNS), height * math.ceil(len(tiles) / COLUMNS)))
    for place, ((caption, _), tile) in enumerate(zip(moments, tiles, strict=True)):
        left, top = place % COLUMNS * width, place // COLUMNS * height
        ImageDraw.Draw(sheet).text((left + 2, top + 2), caption, "white")
        sheet.paste(tile, (left, top + CAPTION))
    buffer = io.BytesIO()
    sheet.save(buffer, "PNG")
    return buffer.getvalue()
