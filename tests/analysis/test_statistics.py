import csv
import io
import runpy
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evopolicygym._base import intervals
from evopolicygym.analysis import estimates
from evopolicygym.experiment import (
    RANDOM,
    Estimate,
    RunRow,
    leaderboard,
    to_csv,
    to_latex,
    to_markdown,
)

simulation = runpy.run_path(str(Path(__file__).with_name("simulation.py")))

# Held-out returns on Core16, from Wang et al., arXiv:2607.02440. The last column is random play.
PAPER = [
    (-84.69, -88.59, -136.41, -91.16, -499.16),
    (95.22, 98.77, 91.88, 94.48, -33.36),
    (248.87, -15.84, -80.87, -97.48, -100.98),
    (604.14, 602.34, 233.43, 25.20, -29.63),
    (-3.47, -3.98, -5.10, -6.51, -43.77),
    (601.83, 452.02, 606.15, -0.47, -291.84),
    (989.58, 990.15, 983.43, 897.99, -34.60),
    (-37.11, -38.52, -39.25, -54.18, -147.46),
    (0.986, 0.983, 0, 0, 0),
    (0.918, 0.930, 0, 0, 0),
    (0.664, 0.701, 0.403, 0.079, 0.042),
    (0.904, 0.911, 0, 0, 0),
    (-30.24, -38.18, -32.71, -53.38, -47.45),
    (9.82, 9.33, 9.52, 10.20, 7.19),
    (-18.16, -19.69, -25.88, -27.66, -46.03),
    (-11.81, -13.34, -13.22, -20.56, -43.75),
]


def runs(agent, benchmark, *scores, **fields):
    return [
        RunRow(agent=agent, benchmark=benchmark, repeat=n, status="finished", score=score, **fields)
        for n, score in enumerate(scores, 1)
    ]


def test_the_paper_s_table_gives_its_rank_scores():
    rows = [
        row
        for task, (*scores, random) in enumerate(PAPER)
        for agent, score in zip("abcd", scores, strict=True)
        for row in runs(agent, f"task {task}", score, random_score=random)
    ]
    found = {standing.agent: round(standing.rank_score, 3) for standing in leaderboard(rows).standings}
    assert found == {"a": 0.891, "b": 0.750, "c": 0.531, "d": 0.359, RANDOM: 0.109}


@pytest.mark.parametrize(("shape", "benchmarks", "repeats"), [("normal", 3, 3), ("skewed", 8, 5)])
def test_intervals_cover_where_a_percentile_bootstrap_falls_short(shape, benchmarks, repeats):
    found = simulation["coverage"](shape, benchmarks, repeats, trials=300)  # a standard error of 0.013
    assert 0.93 <= found["IQM"] < 1 and found["beats"] >= 0.93
    assert found["IQM by percentiles"] < 0.92
    assert found["mean"] == pytest.approx(0.95, abs=0.04)


def test_estimates_agree_with_scipy_and_with_published_values():
    for sample in [80.2, 49.5], [500, 191, 489], [1, 2, 4, 70], [1, 2, 4, 6, 7]:
        mean = intervals.mean(sample)
        assert (mean.low, mean.high) == pytest.approx(stats.ttest_1samp(sample, 0).confidence_interval())
    low, high = stats.ttest_1samp(one_bad := [80, 78, 79, 81, 20], 0).confidence_interval()
    assert intervals.mean(one_bad).low < low and intervals.mean(one_bad).high == pytest.approx(high)
    strata = [[1, 9, 4, 2], [7, 3, 100, 5]]
    assert estimates.interquartile_mean(strata).value == pytest.approx(
        stats.trim_mean(strata, 0.25, axis=None)
    )
    beats = estimates.probability_of_improvement([[3, 2, 5]], [[2, 4]])
    assert beats.value == pytest.approx(stats.mannwhitneyu([3, 2, 5], [2, 4]).statistic / 6)
    # With one Run a side, it is Wilson's interval for a share of Benchmarks won.
    sweep = estimates.probability_of_improvement([[1]] * 8, [[0]] * 8)
    assert (sweep.low, sweep.high) == pytest.approx(stats.binomtest(8, 8).proportion_ci(method="wilson"))


def test_the_iqm_weighs_benchmarks_alike_and_shrugs_off_one_disaster():
    assert estimates.interquartile_mean([[0] * 30, [1, 1]]) == Estimate(pytest.approx(0.5))
    strata = [[0.5 + n / 50 + k / 20 for k in range(3)] for n in range(16)]
    strata[8][1] = -1e12
    found = estimates.interquartile_mean(strata)
    assert 0.6 < found.low < found.value < found.high < 0.8


def test_lower_is_better_where_the_benchmark_says_so():
    fields = {"direction": "minimize", "random_score": 10}
    board = leaderboard(runs("worse", "b", 5, 7, **fields) + runs("better", "b", 1, 3, **fields))
    assert board.agents == ["better", "worse", RANDOM]
    half = board.cells["worse", "b"].normalised
    assert half.low < half.value == 0.5 < half.high
    assert board.beats["better", "worse"].value == 1
    assert leaderboard(runs("a", "b", 5, 7, target=-6, **fields)).cells["a", "b"].normalised.value == 0.25


def test_what_the_data_cannot_say_is_left_out_with_a_warning():
    board = leaderboard(
        [
            *runs("a", "hard", 0, 0, random_score=0),
            *runs("a", "easy", 2, random_score=0, episode_scores=(1, 2, 3)),
            *runs("b", "easy", 1, random_score=0),
            RunRow(agent="b", benchmark="hard", repeat=1, status="failed", reason="rate_limited"),
        ]
    )
    assert board.cells["a", "hard"].mean == Estimate(0) and not board.cells["a", "hard"].normalised
    assert board.cells["a", "easy"].mean == intervals.mean([1, 2, 3])
    assert board.cells["b", "easy"].mean == Estimate(1) and not board.cells["b", "hard"].mean
    assert [(s.agent, s.interquartile_mean) for s in board.standings if s.agent != RANDOM] == [
        ("a", Estimate(1)),
        ("b", None),
    ]
    for words in "1 Run of b (rate_limited)", "One Run", "scored the same", "some Benchmark: b", "play: hard":
        assert words in " ".join(board.warnings)


def test_runs_under_other_terms_are_not_pooled():
    rows = runs("a", "b", 1, 2, contest_terms={"budget": "8"}) + runs(
        "a", "b", 9, contest_terms={"budget": "64"}
    )
    cells = leaderboard(rows).cells
    assert {name: cell.scores for (_, name), cell in cells.items()} == {
        "b (budget 8)": (1, 2),
        "b (budget 64)": (9,),
    }


def test_labels_stay_text():
    label = "=1+1|<b>[x](y)\n\\input{z}_%\x1b"
    board = leaderboard(runs(label, "@b", -1.5, -2.5))
    [line] = csv.DictReader(io.StringIO(to_csv(board)))
    assert (line["agent"][:5], line["benchmark"], line["mean"]) == ("'=1+1", "'@b", "-2.0")
    assert r"| =1+1\|\<b\>[x]\(y) \\input{z}\_%\\x1b |" in to_markdown(board)
    assert r"{[}x{]}(y) \textbackslash{}input\{z\}\_\%" in to_latex(board)


def test_three_cartpole_runs_get_a_possible_interval():
    board = leaderboard(runs("a", "CartPole-v1", 500, 191, 489, score_range=(0, 500)))
    assert board.cells["a", "CartPole-v1"].mean == Estimate(pytest.approx(393.33, abs=0.01), 0, 500)
    assert simulation["bounded_coverage"]("inside the range", 3, trials=600)[0] >= 0.93


@st.composite
def experiments(draw):
    """Rows of an Agent, its blind twin and a rival, on Benchmarks whose scores keep within a range."""
    rows = []
    for benchmark in range(draw(st.integers(1, 2))):
        low = draw(st.floats(-1e4, 1e4))
        high = low + draw(st.floats(0.01, 1e4))
        scores = st.sampled_from([low, high]) | st.floats(low, high)
        direction = draw(st.sampled_from(["maximize", "minimize"]))
        for repeat in range(1, draw(st.sampled_from([1, 2, 3, 9])) + 1):
            shared = {"random_score": draw(scores), "direction": direction, "score_range": (low, high)}
            for agent, blind in ("a", False), ("a", True), ("b", False):
                episodes = draw(st.lists(scores, min_size=1, max_size=3))
                score, first = intervals.mean(episodes).value, draw(scores)
                gain = Estimate(score - first if direction == "maximize" else first - score)
                figures = {"first_score": first, "gain": gain, "reward": draw(st.floats(0, 1)), **shared}
                [row] = runs(agent, f"task {benchmark}", score, episode_scores=tuple(episodes), **figures)
                rows.append(replace(row, repeat=repeat, blind=blind))
    return rows


def is_within(estimate, low, high):
    return (
        not estimate or estimate.low is None or low <= estimate.low <= estimate.value <= estimate.high <= high
    )


@settings(max_examples=40)
@given(experiments())
def test_no_interval_leaves_a_benchmarks_range(rows):
    board = leaderboard(rows)
    ranges = {row.benchmark: row.score_range for row in rows}
    for (_, benchmark), cell in board.cells.items():
        low, high = ranges[benchmark]
        assert is_within(cell.mean, low, high) and is_within(cell.first, low, high)
        assert is_within(cell.gain, low - high, high - low) and is_within(
            cell.over_blind, low - high, high - low
        )
        assert is_within(cell.reward, 0, 1)


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=40), st.floats(0, 10), st.floats(0, 10))
def test_no_interval_of_a_mean_leaves_its_bounds(values, below, above):
    low, high = min(values) - below, max(values) + above
    assert is_within(intervals.mean(values, (low, high)), low, high)
    assert is_within(intervals.mean(values, (None, high)), -float("inf"), high)


def test_the_iqm_stays_within_what_the_ranges_allow():
    fields = {"random_score": 0, "target": 400, "score_range": (0, 500)}
    board = leaderboard(runs("a", "b", 500, 191, 489, **fields) + runs("a", "c", 500, 10, 480, **fields))
    found = board.standings[0].interquartile_mean
    assert 0 < found.low < found.value < found.high == pytest.approx(1.25)


@settings(max_examples=15)
@given(experiments(), st.randoms())
def test_the_order_of_runs_changes_no_number(rows, random):
    one, other = leaderboard(rows), leaderboard(random.sample(rows, len(rows)))
    assert sorted(to_csv(one).splitlines()) == sorted(to_csv(other).splitlines())
    assert {pair: e.value for pair, e in one.beats.items()} == {
        pair: e.value for pair, e in other.beats.items()
    }


@pytest.mark.parametrize("others", [(0.3, 0.2, 0.1), (0.2, 0.2, 0.2), (0.1 + 0.2, 0.2, 0.1)])
def test_equal_means_tie(others):
    board = leaderboard(
        runs("a", "b", 0.1, 0.2, 0.3, random_score=0) + runs("c", "b", *others, random_score=0)
    )
    assert [standing.rank_score for standing in board.standings] == [1, 1, 0]
    assert board.beats["a", "c"].value == 0.5 and to_markdown(board).startswith("a and c tie")
