import json

import imageio_ffmpeg
import numpy
import pytest
from PIL import Image
from report.runs import both, cartpole, command, copy_of
from toys import Till

from evopolicygym.errors import BenchmarkError, ConfigError, EvoPolicyGymError
from evopolicygym.explore import ExploreConfig, explore, load_environment
from evopolicygym.gym import GymBenchmark
from evopolicygym.report import find_episode, write_video
from evopolicygym.run import Record


def test_the_default_is_a_gif_of_the_first_held_out_episode(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record = cartpole()
    result = json.loads(command("replay", record.path, "--speed", 0.5, "--json"))
    summary = record.state.assessment.episodes[0]
    assert (result["stage"], result["episode"], result["reward"]) == ("assessment", 0, summary.reward)
    assert [path.name for path in tmp_path.iterdir()] == [result["video"]]

    environment = GymBenchmark("CartPole-v1").make_rendered_environment(
        (trajectory := next(record.trajectories(record.state.assessment))).episode
    )
    environment.reset()
    for action in trajectory.actions:
        environment.step(action)
    with Image.open(result["video"]) as gif:
        assert gif.n_frames == summary.steps + 1
        gif.seek(summary.steps)
        last = numpy.asarray(gif.convert("RGB"), int)[-400:]
    assert numpy.abs(last - environment.render()).mean() < 0.05


def test_an_mp4_plays_in_real_time_and_is_replaced_only_when_asked(tmp_path):
    arguments = ["replay", cartpole().path, "--submission", 3, "--episode", 5, "--out", tmp_path / "a b.MP4"]
    result = json.loads(command(*arguments, "--json"))
    frames, seconds = imageio_ffmpeg.count_frames_and_secs(result["video"])
    assert frames == result["frames"] and seconds == pytest.approx(result["steps"] / 50, abs=0.1)
    (tmp_path / "a b.MP4").write_text("mine")
    with pytest.raises(ConfigError, match="--force"):
        command(*arguments)
    assert (tmp_path / "a b.MP4").read_text() == "mine"
    assert "submission-000003" in command(*arguments, "--force")


def test_an_episode_that_failed_at_once_has_one_frame(tmp_path):
    result = json.loads(
        command("replay", cartpole().path, "--submission", 2, "--out", tmp_path / "a.gif", "--json")
    )
    assert (result["failure"], result["frames"]) == ("exception", 1)


def test_episodes_are_found_as_people_name_them(tmp_path):
    record = cartpole()
    rewards = [episode.reward for episode in record.state.assessment.episodes]
    assert find_episode(record, episode="Best").summary.reward == max(rewards)
    assert find_episode(record, episode="worst").summary.reward == min(rewards)
    assert find_episode(record, submission="submission-000003").number == 3
    assert find_episode(record, stage="validation").submission_id == record.state.final_submission_id
    assert find_episode(record, stage="validation", submission=3, episode=1).stage == "validation"
    unfinished = Record(copy_of(record, tmp_path / "run", until="candidates_named"))
    assert find_episode(unfinished).submission_id == "submission-000004"
    with pytest.raises(ConfigError, match="has no assessment"):
        find_episode(unfinished, stage="assessment")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--submission", 9], "only 1 to 4"),
        (["--submission", 1, "--stage", "validation"], "only 3 to 4"),
        (["--submission", 3, "--episode", 4], "one of 3, 5"),
        (["--out", "film.avi"], ".gif or .mp4"),
        (["--speed", 0], "multiple of real time"),
        (["--option", "sutton_barto_reward=true"], "not the Benchmark"),
        (["--environment", "game.py:Game"], "goes with a Trace"),
    ],
)
def test_bad_requests_are_told_what_there_is(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(EvoPolicyGymError, match=message):
        command("replay", cartpole().path, *arguments)
    assert not list(tmp_path.iterdir())


def test_other_dynamics_give_an_error_and_no_video(tmp_path):
    class Strict(GymBenchmark):
        def make_gymnasium(self, seed, **extra):
            env = super().make_gymnasium(seed, **extra)
            env.unwrapped.theta_threshold_radians = 1e-9
            return env

    with pytest.raises(BenchmarkError, match=r"differs from the record: .* now ends after 1"):
        write_video(cartpole(), find_episode(cartpole()), Strict("CartPole-v1"), tmp_path / "a.mp4")
    assert not list(tmp_path.iterdir())


def test_other_rewards_and_no_pictures_are_named(tmp_path):
    class Drawn(Till):
        def make_rendered_environment(self, episode):
            environment = self.make_environment(episode)
            environment.render = lambda: numpy.zeros((3, 5, 3), numpy.uint8)
            return environment

    record = Record(both() / "till")
    episode = find_episode(record, episode="best")
    assert write_video(record, episode, Drawn(tips=True), tmp_path / "odd size.mp4").frames == 3
    with pytest.raises(BenchmarkError, match=r"step 1 earned \d+ and now earns 2"):
        write_video(record, episode, Drawn(), tmp_path / "a.gif")
    with pytest.raises(BenchmarkError, match="has no pictures"):
        write_video(record, episode, Till(tips=True), tmp_path / "a.gif")


def test_a_file_is_replayed_as_a_trace(tmp_path):
    (tmp_path / "walk.py").write_text(
        "from evopolicygym.explore import Observation\n"
        "class Walk:\n"
        "    def reset(self, seed): return Observation((0.0,), (0,))\n"
        "    def step(self, action, dt): return Observation((1.0,), (0,), reward=1.0)\n"
    )
    factory, trace = f"{tmp_path / 'walk.py'}:Walk", tmp_path / "best.json"
    explore(load_environment(factory), ExploreConfig(action_count=1, max_steps=5)).best.save(trace)
    assert json.loads(command("replay", trace, "--environment", factory, "--json"))["reproduced"]
    with pytest.raises(ConfigError, match="no video"):
        command("replay", trace, "--environment", factory, "--out", "a.gif")
    with pytest.raises(ConfigError, match="record's folder"):
        command("replay", cartpole().path / "run.json")
