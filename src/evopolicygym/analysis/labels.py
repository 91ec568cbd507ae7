"""Labels decide which Runs are pooled: those with the same Agent's and the same Benchmark's."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..record.experiment import Terms
from ..record.state import RunState
from .run_row import RunRow
from .terms import telling_apart

_BLIND = " (blind)"
_LONGEST_COMMAND = 48


def agent_label(row: RunRow) -> str:
    """For a Run that no Experiment has labelled."""
    terms = row.agent_terms
    if terms.get("name", "command") == "command" and "command" in terms:
        return _brief(terms["command"].removeprefix("/bin/sh -c "))
    return ":".join(terms[key] for key in ("name", "model") if key in terms) or "agent"


def benchmark_label(state: RunState) -> str:
    return state.started.label or state.started.benchmark.id


def agents_apart(rows: Sequence[RunRow]) -> list[RunRow]:
    """A blind Run is told apart as its twin is, so that the two labels differ by their mark alone."""
    labels = _distinct(
        [(row.agent, {k: v for k, v in row.agent_terms.items() if k != "blind"}) for row in rows]
    )
    return [replace(row, agent=label) for row, label in zip(rows, labels, strict=True)]


def kept_apart(rows: Sequence[RunRow]) -> list[RunRow]:
    """Runs under other terms get another Benchmark's label, such as `CartPole-v1 (budget 64)`.

    Blind Runs get another Agent's label.
    """
    labels = _distinct([(row.benchmark, row.contest_terms) for row in rows])
    return [
        replace(row, agent=_marked(row), benchmark=label) for row, label in zip(rows, labels, strict=True)
    ]


def twins(rows: Sequence[RunRow]) -> dict[str, str]:
    """For each Agent that has blind Runs, their label."""
    sighted = {row.agent for row in rows if not row.blind}
    blind = dict.fromkeys(row.agent for row in rows if row.blind)
    return {agent: label for label in blind if (agent := label.replace(_BLIND, "")) in sighted}


def _marked(row: RunRow) -> str:
    return row.agent + _BLIND if row.blind and _BLIND not in row.agent else row.agent


def _brief(command: str) -> str:
    """Its words without their folders, such as `python agent.py --fast`."""
    try:
        words = shlex.split(command)
    except ValueError:  # an unclosed quote, as in a comment
        words = command.split()[:1]
    text = " ".join(" ".join(word.rstrip("/").rpartition("/")[2] for word in words).split())
    return text if len(text) <= _LONGEST_COMMAND else f"{text[: _LONGEST_COMMAND - 3]}..."


def _distinct(labelled: Sequence[tuple[str, Terms]]) -> Iterator[str]:
    """Each label, with what tells its terms from others of the same label."""
    variants: dict[str, list[Terms]] = defaultdict(list)
    for label, terms in labelled:
        if terms and terms not in variants[label]:
            variants[label].append(terms)
    notes = {label: telling_apart(found) for label, found in variants.items() if len(found) > 1}
    for label, terms in labelled:
        yield f"{label} ({notes[label][variants[label].index(terms)]})" if terms and label in notes else label
