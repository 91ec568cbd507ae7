"""What the overview of many Runs shows."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ..analysis import Leaderboard, RunRow, Standing, leaderboard
from ..analysis.edits import Verdict
from ..analysis.labels import twins
from ..analysis.markup import Table
from ..analysis.tables import beats_table, feedback_table, scores_table
from ..analysis.verdict import experiment_verdict
from ..analysis.wording import dollars, interval, number, signed, words
from ..record.experiment import RANDOM
from .charts import Forest, Plot, Whisker
from .experiment_charts import Entry, Panel, RunPage, cell_id, flags
from .looks import Look, agent_looks
from .rendering import file_stem
from .submissions import edits_table


def experiment_view(name: str, rows: Sequence[RunRow], pages: Mapping[int, RunPage]) -> dict[str, Any]:
    """`pages` is by the position of a row."""
    board = leaderboard(rows)
    entries = [Entry(row, pages.get(place)) for place, row in enumerate(board.runs)]
    looks = agent_looks((row.agent for row in board.runs), twins(board.runs))
    overall = _overall(name, board, looks)
    sections = [_section(_panel(board, benchmark, entries, looks)) for benchmark in board.benchmarks]
    return {
        "name": name,
        "board": board,
        "agents": sum(standing.agent != RANDOM and not standing.blind for standing in board.standings),
        "verdict": experiment_verdict(board),
        "overall": overall,
        "sections": sections,
        "scores_table": scores_table(board),
        "beats_table": beats_table(board),
        "feedback_table": feedback_table(board),
        "feedback_links": [
            cell_id(board, cell.agent, benchmark)
            for benchmark in board.scored
            for cell in board.column(benchmark)
            if cell.agent != RANDOM
        ],
        "edits_table": _edits(board, entries),
        "provenance_table": _provenance(board),
        "charts": _chart_files(overall, sections),
    }


def _overall(name: str, board: Leaderboard, looks: Mapping[str, Look]) -> Forest:
    with_twins = any(standing.over_blind for standing in board.standings)

    def figures(standing: Standing) -> dict[str, str]:
        found = {
            "Gain": interval(standing.gain, None),
            "Over blind": interval(standing.over_blind, None),
            "Reward": number(standing.reward, None),
            "Rank score": number(None) if standing.rank_score is None else f"{standing.rank_score:.3f}",
            "Runs": number(sum(standing.statuses.values()) or None),
            "Cost": dollars(standing.cost_usd) if standing.statuses else number(None),
        }
        return {label: text for label, text in found.items() if with_twins or label != "Over blind"}

    rows = [
        Whisker(s.agent, looks[s.agent], s.interquartile_mean, notes=flags(s), extras=[*figures(s).values()])
        for s in board.standings
    ]
    note = (
        "IQM is the mean of the middle half of an Agent's Runs, where 0 is random play and 1 is a "
        "Benchmark's target or expert, or else its best Agent. Lines are 95% intervals."
    )
    header = ["Agent", "Normalised IQM", *figures(board.standings[0])]
    return Forest(f"{name}: leaderboard", header, rows, note, digits=None)


def _panel(board: Leaderboard, benchmark: str, entries: Sequence[Entry], looks: Mapping[str, Look]) -> Panel:
    own = [entry for entry in entries if entry.row.benchmark == benchmark]
    by_agent = {agent: [entry for entry in own if entry.row.agent == agent] for agent in board.agents}
    return Panel(board, benchmark, {agent: found for agent, found in by_agent.items() if found}, looks)


def _section(panel: Panel) -> dict[str, Any]:
    rows = [["Run", "Held-out", "Gain", "Reward", "Status", "Episodes", "Submissions", "Cost"]]
    links, groups = [], {}
    for agent, own in panel.entries.items():
        groups[cell_id(panel.board, agent, panel.benchmark)] = len(own)
        rows += map(_run_cells, own)
        links += [entry.link for entry in own]
    return {
        "benchmark": panel.benchmark,
        "notes": panel.notes,
        "charts": {"scores": panel.scores(), "budget": panel.against_budget(), "cost": panel.against_cost()},
        "runs": Table(f"The Runs on {panel.benchmark}.", rows),
        "links": links,
        "groups": groups,
    }


def _run_cells(entry: Entry) -> list[str]:
    row = entry.row
    status = [words(row.status), *row.weaknesses]
    if row.status == "failed" and row.reason:
        status.append(words(row.reason))
    return [
        entry.title,
        number(row.score),
        signed(row.gain.value if row.gain else None),
        number(row.reward, None),
        ", ".join(status),
        str(row.episodes_spent),
        str(row.submissions),
        dollars(row.cost_usd) if row.path else number(None),
    ]


def _edits(board: Leaderboard, entries: Sequence[Entry]) -> Table | None:
    counts: dict[str, Counter[Verdict]] = defaultdict(Counter)
    for entry in sorted(entries, key=lambda entry: board.agents.index(entry.row.agent)):
        if entry.page and not entry.row.blind:
            for kind, count in entry.page.edits.items():
                counts[f"{entry.row.agent}: {words(kind)}"] += count
    return edits_table(counts) if counts else None


def _provenance(board: Leaderboard) -> Table:
    """One row for each set-up."""
    runs: dict[str, list[RunRow]] = defaultdict(list)
    for row in board.runs:
        if row.path:
            set_up = ", ".join(f"{name} {value}" for name, value in row.provenance.items())
            runs[set_up or "not recorded"].append(row)
    rows = [["Set-up", "Runs", "Agents", "Benchmarks"]]
    for set_up, own in runs.items():
        agents, benchmarks = dict.fromkeys(r.agent for r in own), dict.fromkeys(r.benchmark for r in own)
        rows.append([set_up, str(len(own)), ", ".join(agents), ", ".join(benchmarks)])
    return Table("The software and the processor that the Runs had.", rows)


def _chart_files(overall: Forest, sections: Sequence[dict[str, Any]]) -> dict[str, Forest | Plot]:
    """By the name of a file. The Benchmark's number keeps alike labels apart."""
    files: dict[str, Forest | Plot] = {}
    if any(row.estimate for row in overall.rows):
        files["leaderboard.svg"] = overall
    for place, section in enumerate(sections, 1):
        stem = f"{place}-{file_stem(section['benchmark'])}"
        files |= {f"{stem}-{kind}.svg": chart for kind, chart in section["charts"].items() if chart}
    return files
