"""The Agent's tools: `check`, `try`, what `submit` and `status` tell, its Python and Git."""

import io
import json

import pytest
from PIL import Image
from toys import FIRST, Till, program, said, small_run

from evopolicygym.authoring import SimpleBenchmark, Step
from evopolicygym.errors import SessionError
from evopolicygym.gym import GymBenchmark
from evopolicygym.policy import TensorValue
from evopolicygym.run import ConsoleProgress, Record, open_run, simple_config

SMALL = simple_config(64, 0, 0, seed=3)


@pytest.fixture(scope="module")
def pendulum():
    with open_run(GymBenchmark("Pendulum-v1", max_episode_steps=20), config=SMALL) as session:
        yield session


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("import numpy; return numpy.zeros(1)", ".tolist()"),
        ("return [2.5]", "the Action[0] is 2.5, outside the bounds"),
        ("return 0.5", "a list of length 1"),
        ("return [observation[3]]", "drawn at random"),
    ],
)
def test_check_calls_act_and_costs_nothing(pendulum, body, words):
    before = pendulum.status().episodes_remaining
    with pytest.raises(SessionError) as refused:
        pendulum.check(program(body))
    assert refused.value.code == "program_invalid" and words in str(refused.value)
    assert pendulum.check(program("return [2 * observation[0]]")).actions_checked == 8
    assert pendulum.status().episodes_remaining == before


def test_try_finds_the_first_other_action(pendulum):
    counting = "import random; self.n = getattr(self, 'n', -1) + 1; return [{}]"
    pendulum.submit("4:6", program=program(counting.format("random.random() * observation[0]")))
    before = pendulum.status().episodes_remaining
    same = pendulum.try_program(program=program(counting.format("observation[0] * random.random()")))
    assert same.same_actions and same.episode_indices == [4, 5]
    other = pendulum.try_program(
        program=program(counting.format("random.random() * observation[0] * (self.n < 7)"))
    )
    assert [(change.episode_index, change.step) for change in other.first_differences] == [(4, 7), (5, 7)]
    (broken, _) = pendulum.try_program(program=program("raise KeyError('gear')")).first_differences
    assert broken.step == 0 and "gear" in broken.failure
    assert pendulum.status().episodes_remaining == before


def test_try_needs_a_published_trace():
    with open_run(Till(observation="private"), config=SMALL, program=program()) as session:
        session.submit("0")
        with pytest.raises(SessionError, match="no trace"):
            session.try_program()


def test_submit_tells_the_result_briefly():
    with open_run(Till(tips=True), config=simple_config(128, 0, 0, seed=3), program=program()) as session:
        failing = program("if context.policy_seed % 2: raise KeyError('no such gear' * 99)\nreturn 1")
        result = session.submit("0:8", program=failing)
        few = session.last_answer
        assert few.scores == list(result.feedback.content["scores"]) and few.standard_error > 0
        assert few.policy_failures == few.scores.count(-100) > 0
        assert few.first_failure.episode_index == few.scores.index(-100)
        assert "no such gear" in few.first_failure.detail and len(few.first_failure.detail) <= 600
        assert 0 < few.policy_seconds["longest"] < few.policy_seconds["limit"] and few.seconds_remaining > 0
        session.submit("0:100")
        assert (session.last_answer.scores, session.last_answer.score_quartiles[::4]) == (None, [2, 14])


def test_status_answers_during_a_submission_and_stays_short(tmp_path):
    script = """
        for _ in range(12): submit(1)
        write("return 2")
        line = "evopolicygym-session submit --episodes 0:2 --note 'pay more' >/dev/null"
        client = subprocess.Popen(line, shell=True)
        while not (status := request("status")["result"])["playing"]: time.sleep(0.01)
        Path("analysis/seen").touch()
        say([status, request("status", all=True)["result"]["submissions"]])
        client.wait()
    """
    seen = tmp_path / "workspace/analysis/seen"

    def hold(episode):
        while benchmark.seen[-1] == 2 and not seen.exists():
            pass

    stream = io.StringIO()
    benchmark = Till(on_step=hold)
    small_run(
        tmp_path, script, benchmark, budget=20, validation=0, assessment=0, observer=ConsoleProgress(stream)
    )
    ((status, everything),) = said(tmp_path)
    assert status["playing"] == {"submission_id": "submission-000013", "episodes_done": 0, "episodes": 2}
    assert (len(status["submissions"]), status["submission_count"]) == (10, 12)
    assert everything[0]["submission_id"] == FIRST
    assert Record(tmp_path).state.submissions["submission-000013"].note == "pay more"
    assert stream.getvalue().count("  score ") == 13


def test_the_agent_can_plot_and_commit_but_a_policy_cannot_import_scipy(tmp_path):
    with open_run(Till(), config=SMALL, program=program("import scipy"), record_to=tmp_path) as session:
        plot = "import scipy.optimize, matplotlib.pyplot as p; p.plot([1]); p.savefig('analysis/a.png')"
        done = session.shell(f'python -c "{plot}" && git add -A && git commit -qm one && git ls-files', 300)
        assert (done.status, done.output.split()[-2:]) == (0, ["analysis/a.png", "program/policy.py"])
        assert "No module named 'scipy'" in session.submit("0").episodes[0].detail
    assert not (tmp_path / "workspace/.git").exists()


class Screen:
    def __init__(self, seed):
        self.count = 0

    def reset(self):
        return {"screen": TensorValue("uint8", (128, 128, 3), bytes([self.count % 256]) * 49152)}

    def step(self, action):
        self.count += 1
        return Step(self.reset(), 0.0, False)


def test_images_come_as_a_sheet_and_the_first_traces_stay_whole():
    screen = {"type": "box", "shape": [128, 128, 3], "dtype": "uint8", "low": 0, "high": 255}
    spaces = {
        "observation_space": {"type": "dict", "spaces": {"screen": screen}},
        "action_space": {"type": "discrete", "n": 2},
    }
    benchmark = SimpleBenchmark(Screen, id="s", description="A screen.", max_episode_steps=300, **spaces)
    with open_run(benchmark, config=SMALL) as session:
        assert "observations/NNNN.png" in session.task and session.check().actions_checked == 8
        session.submit("0:3")
        sheet = Image.open(
            io.BytesIO(session.read_bytes(f"feedback/submissions/{FIRST}/artifacts/observations/0001.png"))
        )
        assert sheet.getpixel((sheet.width - 9, sheet.height - 9)) == (44, 44, 44)
        assert session.try_program().episode_indices == [0, 1]
        assert json.loads(session.read("feedback/latest.json"))["submission_id"] == FIRST

    longer = SimpleBenchmark(Screen, id="s", description="A screen.", max_episode_steps=900, **spaces)
    with open_run(longer, config=SMALL) as session:
        session.submit("0:2")
        tried = session.try_program()
        assert (tried.episode_indices, tried.same_actions) == ([0], True)
        assert tried.actions_compared == 16 * 2**20 // (128 * 128 * 3)


def test_each_episode_has_a_bounded_log_of_whole_lines(tmp_path):
    script = """
        write("[print('line', n) for n in range(40_000)]; return 1")
        request("submit", episodes="1,3")
        submit(1)
    """
    small_run(tmp_path, script, Till(steps=1))
    folder = tmp_path / "workspace/feedback/submissions" / FIRST
    episodes = json.loads((folder / "feedback.json").read_text())["episodes"]
    assert [episode["log"] for episode in episodes] == ["logs/episode-1.log", "logs/episode-3.log"]
    log = (folder / episodes[1]["log"]).read_text()
    assert 2**18 - 20 < len(log) <= 2**18 and log.endswith(episodes[1]["output"])
    lines = log.splitlines()
    assert lines == [f"line {n}" for n in range(40_000 - len(lines), 40_000)]
    assert episodes[1]["output"].startswith("line ") and len(episodes[1]["output"]) <= 400
    assert not (folder.with_name("submission-000002") / "logs").exists()
