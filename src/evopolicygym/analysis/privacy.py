"""Reports and exports get published, so the folders of the user's machine stay out of them."""

import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from .._base.files import StrPath
from .rows import load_runs
from .run_row import RunRow

_HOMES = {"home", "Users"}
_PERSONAL = {*_HOMES, "root", "tmp", "var", "private", "opt", "srv", "mnt", "media", "Volumes", "scratch"}
_SYSTEM = {"bin", "dev", "usr"}
_NAME = r"""[^\s/\\'"`<>:;,=|&()\[\]{}]+"""
# A path's first slash follows no name and no bracket, though it may follow JSON's \n or a flag such as -I.
_START = r"/(?:(?<![\w.)\]]/)|(?<=\\[nt]/)|(?<= -\w/))"
_RECORDED_PATH = re.compile(r"""(?<![^\s"'=])/([\w.-]+)/""")
_CUT_PATH = re.compile(r"(?<=[0-9a-f]{6}\.\.\.)[^,)]*/")  # in a label that was shortened


class Scrubber:
    """Cuts a path to its last name, or to its part in the workspace. `places` show how paths begin here."""

    def __init__(self, places: Iterable[str]) -> None:
        known = [Path(place) for place in places]
        self._roots = _PERSONAL | {place.parts[1] for place in known if place.parts[1:]}
        folders = {str(folder)[1:] for place in known for folder in (place, *place.parents)}
        spaced = [folder for folder in folders if re.sub(_NAME, "", Path(folder).name)]  # as in "My Runs"
        starts = "|".join([*map(re.escape, sorted(spaced, key=len, reverse=True)), _NAME])
        self._path = re.compile(f"{_START}(?:{starts})(?:/{_NAME})*")

    def __call__(self, text: str) -> str:
        return self._path.sub(self._shortened, text) if "/" in text else text

    def _shortened(self, path: re.Match[str]) -> str:
        names = path[0].split("/")[1:]
        if "workspace" in names[1:]:
            return "/".join(names[names.index("workspace", 1) :])
        if names[0] not in self._roots or len(names) == 1:
            return path[0]
        return "~" if names[0] in _HOMES and len(names) == 2 else f".../{names[-1]}"


def public_runs(folder: StrPath) -> tuple[list[RunRow], Scrubber]:
    """The rows of `load_runs` as they may be published, and the Scrubber for all other text of those Runs."""
    rows = load_runs(folder)
    terms = {text for row in rows for text in (*row.agent_terms.values(), *row.contest_terms.values())}
    given = {f"/{root}" for text in terms for root in _RECORDED_PATH.findall(text) if root not in _SYSTEM}
    scrub = Scrubber([str(Path(folder).resolve()), str(Path.home()), sys.prefix, *given])
    agents = _labels((row.agent for row in rows), scrub)
    benchmarks = _labels((row.benchmark for row in rows), scrub)

    def public(row: RunRow) -> RunRow:
        cause = scrub(row.agent_cause) if row.agent_cause else None  # any other may hold a seed
        labelled = replace(row, agent=agents[row.agent], benchmark=benchmarks[row.benchmark])
        return replace(labelled, cause=cause, agent_cause=cause)

    return [public(row) for row in rows], scrub


def _labels(labels: Iterable[str], scrub: Scrubber) -> dict[str, str]:
    """Labels that differ only in a folder must stay apart, or their Runs would be pooled."""
    public: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        name = scrub(_CUT_PATH.sub("/", label))
        public[label] = f"{name} #{len(public) + 1}" if name in public.values() else name
    return public
