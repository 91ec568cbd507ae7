"""OpenEvolve spends one Run's budget. Each candidate plays in the sandbox. Needs: pip install openevolve

python examples/search/with_openevolve.py CartPole-v1 gpt-5.5 runs/openevolve
"""

import os
import sys
from multiprocessing.connection import Client, Listener
from pathlib import Path
from threading import Thread

from openevolve import run_evolution
from openevolve.config import Config
from openevolve.evaluation_result import EvaluationResult

from evopolicygym.catalog import load_benchmark
from evopolicygym.errors import SessionError
from evopolicygym.results import sign
from evopolicygym.run import Origin, open_run, simple_config

EPISODES, REFUSED = 8, -1e9  # each candidate meets the same Episodes


def answer(listener, session, direction):
    """OpenEvolve evaluates in processes of its own. They send each candidate here, where the Run is."""
    while True:
        with listener.accept() as worker:
            try:
                session.write("program/policy.py", worker.recv())
                score, told = (
                    sign(direction) * session.submit(range(EPISODES)).feedback.score,
                    session.last_answer,
                )
            except SessionError as refused:
                score, told = REFUSED, refused
            worker.send(EvaluationResult({"combined_score": score}, {"told": repr(told)}))


def search(name, model, record, budget=128):
    benchmark, terms = (
        load_benchmark(name),
        {"config": simple_config(budget), "origin": Origin(benchmark=name)},
    )
    with open_run(benchmark, record_to=record, name="openevolve", **terms) as session, Listener() as listener:
        Thread(target=answer, args=(listener, session, benchmark.spec.score_direction), daemon=True).start()

        def evaluate(path, address=listener.address):
            with Client(address) as run:
                run.send(Path(path).read_text())
                return run.recv()

        url = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1")
        llm = {"api_base": url, "api_key": os.environ["OPENAI_API_KEY"], "models": [{"name": model}]}
        config = Config.from_dict({"llm": llm, "diff_based_evolution": False})
        config.prompt.system_message = (
            f"{session.task}\nYou have no tools. Answer with the whole of policy.py."
        )
        run_evolution(
            session.read("program/policy.py").splitlines(), evaluate, config, budget // EPISODES - 1
        )
        return session.finish()


if __name__ == "__main__":
    print("Held-out score:", search(*sys.argv[1:]).assessment.score)
