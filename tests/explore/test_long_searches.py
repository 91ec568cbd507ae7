import dataclasses
import os

import pytest
from explore.games import Economy, Safe

from evopolicygym.errors import ConfigError
from evopolicygym.explore import (
    AdapterError,
    ExploreConfig,
    FormatError,
    Trace,
    explore,
    explore_in_parallel,
    replay,
)

CONFIG = ExploreConfig(max_steps=1000)


def test_a_finding_is_on_disk_when_it_is_told_and_is_shrunk_afterwards(tmp_path):
    def stored():
        (path,) = tmp_path.glob("planted_*.json")
        return Trace.load(path)

    seen = []
    config = dataclasses.replace(CONFIG, max_findings=1, strategy="random")
    report = explore(
        Safe(3), config, out=tmp_path, progress=lambda now: now.findings and seen.append(stored())
    )
    assert len(seen[0].steps) > 3 and seen[0].reproduced is None
    assert stored() == report.findings[0] and (len(stored().steps), stored().reproduced) == (3, (5, 5))


@pytest.mark.parametrize("trouble", [KeyError, KeyboardInterrupt])
def test_a_finding_outlives_trouble_in_its_shrinking(tmp_path, trouble):
    class Fragile(Safe):
        def start(self, seed):
            if self.steps_to_bug:
                raise trouble
            super().start(seed)

    with pytest.raises((AdapterError, KeyboardInterrupt)):
        explore(Fragile(3), dataclasses.replace(CONFIG, max_findings=1), out=tmp_path)
    (path,) = tmp_path.glob("planted_*.json")
    assert replay(Trace.load(path), Safe(3)).finding == "planted"


def test_time_ends_a_search_even_within_an_episode():
    report = explore(Economy(), ExploreConfig(max_steps=None, max_seconds=1e-9, horizon=10**9))
    assert (report.episodes, report.steps) == (1, 1)


def test_a_search_that_is_stopped_still_shrinks():
    game = Safe(3)
    report = explore(game, ExploreConfig(max_steps=None), stop=lambda: game.steps_taken >= 500)
    assert (report.steps, len(report.findings[0].steps), report.findings[0].reproduced) == (500, 3, (5, 5))


def test_short_searches_add_up_to_what_none_finds_alone(tmp_path):
    config = ExploreConfig(max_steps=1000, max_findings=1, max_shrink_steps=0, horizon=48)
    assert not any(explore(Safe(30), dataclasses.replace(config, search_seed=n)).findings for n in range(12))
    reports = [explore(Safe(30), config, out=tmp_path, resume=n > 0) for n in range(12)]
    assert reports[1].steps == 2000 and set(reports[0].coverage) <= set(reports[1].coverage)
    assert reports[-1].findings


@pytest.mark.parametrize("strategy", ["coverage", "random", "evolution"])
def test_resuming_keeps_the_findings_that_still_show(tmp_path, strategy):
    config = dataclasses.replace(CONFIG, strategy=strategy)
    first = explore(Safe(3), config, out=tmp_path)
    once = dataclasses.replace(config, max_steps=1)
    assert explore(Safe(3), once, out=tmp_path, resume=True).findings == first.findings
    fixed = explore(Safe(12), once, out=tmp_path, resume=True)
    assert not fixed.findings and "'planted' no longer reproduces" in fixed.warnings[0]
    assert list(tmp_path.glob("planted_*.json"))


def test_a_fresh_search_repeats_itself_and_sets_the_earlier_state_aside(tmp_path):
    first = explore(Safe(3), CONFIG, out=tmp_path)
    state = (tmp_path / "search.json").read_text()
    assert explore(Safe(3), CONFIG, out=tmp_path) == first == explore(Safe(3), CONFIG)
    assert (tmp_path / "search.previous.json").read_text() == state


def test_resuming_needs_a_sound_folder(tmp_path):
    with pytest.raises(ConfigError, match="no search to resume"):
        explore(Safe(), CONFIG, out=tmp_path, resume=True)
    (tmp_path / "search.json").write_text('{"schema": "evopolicygym/search/v1"}')
    with pytest.raises(FormatError, match="episodes"):
        explore(Safe(), CONFIG, out=tmp_path, resume=True)


def test_workers_share_one_budget_and_one_report(tmp_path):
    def factory():
        (tmp_path / f"{os.getpid()}.worker").touch()
        return Safe()

    report = explore_in_parallel(factory, ExploreConfig(max_steps=10_001), workers=2, out=tmp_path)
    assert report.steps == 10_001 and len(list(tmp_path.glob("*.worker"))) == 2
    assert [replay(trace, Safe()).actions for trace in report.findings] == [tuple(Safe().code)]


def test_a_worker_that_dies_loses_no_finding(tmp_path):
    class Dying(Safe):
        def start(self, seed):
            if self.steps_to_bug:
                os._exit(1)
            super().start(seed)

    with pytest.raises(AdapterError, match="process died"):
        explore_in_parallel(lambda: Dying(3), CONFIG, workers=1, out=tmp_path)
    assert list(tmp_path.glob("planted_*.json"))
