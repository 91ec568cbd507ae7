"""Put a report together: one HTML file that needs nothing else."""

import gzip
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._base.files import StrPath, replace_file
from .._base.outputs import new_output, require_extra
from .._base.text import plain
from ..analysis import RunRow
from ..analysis.privacy import Scrubber, public_runs
from ..analysis.scores import held_out_curve, training_curve
from ..authoring.contract import Benchmark
from ..errors import EvoPolicyGymError, RecordError
from ..record import Record, journal
from ..record.experiment import Folder
from ..run.installed import installed_benchmark
from .charts import Forest, Plot
from .comparison import compare
from .experiment_charts import RunPage
from .experiment_page import experiment_view
from .rendering import Renderer
from .run_page import run_view

_MARK = b'name="generator" content="evopolicygym'
_ROOM, _MOST_ROOM_EACH, _LEAST_ROOM_EACH = 60_000_000, 5_000_000, 30_000  # characters of the Runs' own text
_log = logging.getLogger("evopolicygym")


def write_report(
    folder: StrPath,
    out_path: StrPath,
    replays: bool = False,
    *,
    with_seeds: bool = False,
    overwrite: bool = False,
    benchmark_of: Callable[[Record], Benchmark] = installed_benchmark,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Write the page of a Run's record, of an Experiment, or of all Runs under a folder.

    `replays` films each Run's first and final Program, on the Benchmark that `benchmark_of` builds. By
    default that is an installed one, and never code that a record names.
    Without `overwrite`, the only file that is replaced is an earlier report directly in `folder`.
    A page that goes into an Experiment's own folder brings its charts along, in `charts/`.
    """
    require_extra("report", "jinja2")
    root, out = Path(folder).resolve(), Path(out_path)
    rows, scrub = public_runs(root)
    is_inside = out.parent.resolve() == root
    with new_output(out, overwrite or (is_inside and _is_ours(out))) as partial:
        room = min(max(_ROOM // len(rows), _LEAST_ROOM_EACH), _MOST_ROOM_EACH)
        writer = _Writer(Renderer(scrub), scrub, room, with_seeds, benchmark_of if replays else None)
        if (root / journal.NAME).exists():
            page = writer.single(rows[0], Record(root))
        else:
            page, charts = writer.overview(root.name, rows, progress)
            if is_inside and Folder(root).manifest.exists():
                writer.write_charts(charts, root / "charts")
        partial.write_text(page, "utf-8")


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK in file.read(1000)


@dataclass(frozen=True)
class _Writer:
    renderer: Renderer
    scrub: Scrubber
    room: int
    with_seeds: bool
    benchmark_of: Callable[[Record], Benchmark] | None

    def single(self, row: RunRow, record: Record) -> str:
        body = self.renderer.render("run.html", prefix="", **self._run_view(row, record))
        return self._page(f"{row.agent} on {row.benchmark}", body, {})

    def overview(
        self, name: str, rows: list[RunRow], progress: Callable[[int, int], None]
    ) -> tuple[str, Mapping[str, Forest | Plot]]:
        """The page, with each Run's own packed into it, and its charts."""
        pages: dict[int, RunPage] = {}
        packed: dict[str, bytes] = {}
        for place, row in enumerate(rows):
            try:
                if row.path:
                    id = f"run-{place}"
                    pages[place], packed[id] = self._packed(id, row, Record(row.path))
            except RecordError as error:  # one damaged record does not cost the report of the others
                _log.warning("A Run has no page: %s", plain(str(error)))
            progress(place + 1, len(rows))
        view = experiment_view(name, rows, pages)
        return self._page(name, self.renderer.render("experiment.html", **view), packed), view["charts"]

    def write_charts(self, charts: Mapping[str, Forest | Plot], folder: Path) -> None:
        """Those of an earlier report go. Any other file stays."""
        folder.mkdir(exist_ok=True)
        for stale in filter(_is_ours, list(folder.glob("*.svg"))):
            stale.unlink()
        for name, chart in charts.items():
            if (folder / name).exists():
                _log.warning("Not replaced, as no report wrote it: %s", plain(str(folder / name)))
            else:
                replace_file(folder / name, self.renderer.svg(chart).encode())

    def _packed(self, id: str, row: RunRow, record: Record) -> tuple[RunPage, bytes]:
        view = self._run_view(row, record)
        body = self.renderer.render("run.html", prefix=f"{id}-", **view)
        page = RunPage(id, held_out_curve(record.state), training_curve(record.state), view["kinds"])
        return page, gzip.compress(body.encode(), 3, mtime=0)

    def _page(self, title: str, body: str, packed: Mapping[str, bytes]) -> str:
        css, js = self.renderer.render("page.css"), self.renderer.render("page.js")
        return self.renderer.render("page.html", title=title, body=body, packed=packed, css=css, js=js)

    def _run_view(self, row: RunRow, record: Record) -> dict[str, Any]:
        comparison, obstacle = None, False
        try:
            if self.benchmark_of and record.state.submissions:
                comparison = compare(record, self.benchmark_of(record))
        except EvoPolicyGymError as error:  # its words may hold a seed, so they stay off the page
            obstacle = True
            _log.warning("No replays of %s: %s", record.path, plain(str(error)))
        view = run_view(record, row, self.scrub, self.room)
        return view | {"comparison": comparison, "obstacle": obstacle, "with_seeds": self.with_seeds}
