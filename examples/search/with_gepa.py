"""GEPA spends one Run's budget. Each candidate plays in the sandbox. Needs: pip install gepa litellm

python examples/search/with_gepa.py CartPole-v1 openai/gpt-5.5 runs/gepa
"""

import sys
from functools import cache

from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, optimize_anything

from evopolicygym.catalog import load_benchmark
from evopolicygym.errors import SessionError
from evopolicygym.results import sign
from evopolicygym.run import Origin, open_run, simple_config

EPISODES, REFUSED = 8, -1e9  # each candidate meets the same Episodes


def search(name, model, record, budget=128):
    benchmark, config = load_benchmark(name), simple_config(budget)
    with open_run(
        benchmark, config=config, record_to=record, origin=Origin(benchmark=name), name="gepa"
    ) as session:

        @cache  # GEPA asks again about a parent, which would cost budget
        def score(source):
            try:
                session.write("program/policy.py", source)
                feedback = session.submit(range(EPISODES)).feedback
            except SessionError as refused:
                return REFUSED, {"refused": str(refused)}
            return sign(benchmark.spec.score_direction) * feedback.score, {"told": repr(session.last_answer)}

        optimize_anything(
            session.read("program/policy.py"),
            evaluator=lambda candidate: score(candidate),
            objective="Write the whole of policy.py, for the best score.",
            background=session.task,
            config=GEPAConfig(
                engine=EngineConfig(max_candidate_proposals=budget, parallel=False),
                reflection=ReflectionConfig(reflection_lm=model),
                stop_callbacks=lambda state: session.status().episodes_remaining < EPISODES,
            ),
        )
        return session.finish()


if __name__ == "__main__":
    print("Held-out score:", search(*sys.argv[1:]).assessment.score)
