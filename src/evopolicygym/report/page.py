"""Put a report together: one HTML file that needs nothing else."""

import base64
import gzip
import logging
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from importlib.resources import read_text
from pathlib import Path
from typing import Any

from .._base.files import StrPath
from .._base.outputs import new_output, require_extra
from .._base.text import plain
from .._base.version import __version__
from ..analysis.privacy import Scrubber, public_runs
from ..analysis.rows import RunRow
from ..analysis.scores import Point, best_so_far
from ..analysis.standings import counted
from ..authoring.contract import Benchmark
from ..errors import EvoPolicyGymError, RecordError
from ..record import Record, journal
from ..run.reopen import recorded_benchmark
from .charts import number
from .choice import ranges
from .comparison import compare
from .experiment_page import experiment_view
from .run_page import clipped, run_view

_MARK = b'<meta name="generator" content="evopolicygym'
_ROOM, _MOST_ROOM_EACH, _LEAST_ROOM_EACH = 60_000_000, 5_000_000, 30_000  # characters of the Runs' own text
_log = logging.getLogger("evopolicygym")


def write_report(
    folder: StrPath,
    out_path: StrPath,
    replays: bool = False,
    *,
    with_seeds: bool = False,
    overwrite: bool = False,
    benchmark_of: Callable[[Record], Benchmark] = recorded_benchmark,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Write the page of a Run's record, of an Experiment, or of all Runs under a folder.

    `replays` films each Run's first and final Program, on the Benchmark that `benchmark_of` builds.
    Without `overwrite`, the only file that is replaced is an earlier report directly in `folder`.
    """
    require_extra("report", "jinja2")
    root, out = Path(folder).resolve(), Path(out_path)
    rows, scrub = public_runs(root)
    with new_output(out, overwrite or _is_own_report(out, root)) as partial:
        writer = _Writer(scrub, len(rows), with_seeds, benchmark_of if replays else None)
        paths: dict[int, Sequence[Point]] = {}
        packed: dict[int, bytes] = {}
        if (root / journal.NAME).exists():
            title, body = f"{rows[0].agent} on {rows[0].benchmark}", writer.run(rows[0], Record(root))
        else:
            for place, path, page in writer.runs(rows):
                paths[place], packed[place] = path, gzip.compress(page.encode(), 3, mtime=0)
                progress(place + 1, len(rows))
            title = root.name
            body = writer.render("experiment", name=title, **experiment_view(rows, paths))
        partial.write_text(writer.page(title, body, packed), "utf-8")


def _is_own_report(out: Path, root: Path) -> bool:
    if out.parent.resolve() != root or not out.is_file():
        return False
    with out.open("rb") as file:
        return _MARK in file.read(1000)


class _Writer:
    def __init__(
        self, scrub: Scrubber, runs: int, with_seeds: bool, benchmark_of: Callable[[Record], Benchmark] | None
    ) -> None:
        import jinja2
        from markupsafe import Markup

        def public(value: Any) -> Any:
            """All text passes here on its way into the page, and is then escaped."""
            return plain(scrub(value.replace("\r\n", "\n"))) if type(value) is str else value

        self._templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            autoescape=True,
            finalize=public,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters |= {"number": number, "ranges": ranges, "clipped": clipped}
        self._templates.filters |= {"counted": counted, "sha256": lambda text: sha256(text.encode()).digest()}
        self._templates.filters["base64"] = lambda content: Markup(base64.b64encode(content).decode())
        self._room = min(max(_ROOM // runs, _LEAST_ROOM_EACH), _MOST_ROOM_EACH)
        self._with_seeds, self._benchmark_of = with_seeds, benchmark_of

    def render(self, template: str, /, **values: Any) -> str:
        return self._templates.get_template(f"{template}.html").render(values)

    def page(self, title: str, body: str, packed: dict[int, bytes]) -> str:
        css, js = (read_text(__package__, f"templates/page.{kind}") for kind in ("css", "js"))
        return self.render("page", title=title, body=body, packed=packed, version=__version__, css=css, js=js)

    def runs(self, rows: Sequence[RunRow]) -> Iterator[tuple[int, list[Point], str]]:
        """One damaged record does not cost the report of the others."""
        for place, row in enumerate(rows):
            try:
                if record := row.path and Record(row.path):
                    yield place, best_so_far(record.state), self.run(row, record, inside=True)
            except RecordError as error:
                _log.warning("A Run has no page: %s", plain(str(error)))

    def run(self, row: RunRow, record: Record, inside: bool = False) -> str:
        comparison = obstacle = None
        try:
            if self._benchmark_of and record.state.submissions:
                comparison = compare(record, self._benchmark_of(record))
        except EvoPolicyGymError as error:  # its words may hold a seed, so they stay off the page
            obstacle = True
            _log.warning("No replays of %s: %s", record.path, plain(str(error)))
        seed = record.state.seed if self._with_seeds else None
        view = run_view(record, self._room)
        return self.render(
            "run", row=row, inside=inside, comparison=comparison, obstacle=obstacle, seed=seed, **view
        )
