"""Feedback always comes, keeps the seeds to itself, and never rewards a failure."""

import dataclasses
import gzip
import io
import re
import struct
import zipfile
from collections.abc import Iterator, Sequence
from typing import get_args

from ..._base.digests import canonical
from ...results import Feedback, PolicyFailureCode, sign
from ..contract import Benchmark, EpisodeRecord
from .report import Fault, calling

_TELLTALE_SEED = 1_987_654_321  # stands in for a seed so small that it would turn up by chance


def check_answers(benchmark: Benchmark, records: Sequence[EpisodeRecord]) -> None:
    if _feedback(benchmark, *records) != _feedback(benchmark, *records):
        raise Fault("nondeterministic", "feedback() gave two answers for the same Episodes")
    for code in get_args(PolicyFailureCode.__value__):
        _feedback(benchmark, _failed(records[0], 0, code))
    _feedback(benchmark, records[0], _failed(records[-1], 0), _failed(records[0], records[0].steps // 2))


def check_secrecy(benchmark: Benchmark, record: EpisodeRecord) -> None:
    if record.episode.environment_seed < 2**24:
        episode = dataclasses.replace(record.episode, environment_seed=_TELLTALE_SEED)
        record = dataclasses.replace(record, episode=episode)
    seeds = {"environment_seed": record.episode.environment_seed, "policy_seed": record.policy_seed}
    places = [("the first observation", _flat(record.initial_observation))]
    for shown in (record, _failed(record, 0)):
        places += _places(_feedback(benchmark, shown))
    for place, data in places:
        for name, seed in seeds.items():
            if _holds(data, seed):
                raise Fault("seed_in_feedback", f"an Episode's {name} is in {place}, which the Agent reads")


def check_failure_never_pays(benchmark: Benchmark, records: Sequence[EpisodeRecord]) -> None:
    better = sign(benchmark.spec.score_direction)
    ranked = sorted(records, key=lambda record: better * _feedback(benchmark, record).score)
    worst = ranked[0]
    # Beside a good Episode too: a mean that leaves failures out rewards failing the hard ones.
    for others in ([], ranked[-1:]):
        legal = _feedback(benchmark, *others, worst).score
        for steps in sorted({0, worst.steps // 2, worst.steps - 1}):
            failed = _feedback(benchmark, *others, _failed(worst, steps)).score
            if better * (failed - legal) > 1e-9 * abs(legal):
                raise Fault(
                    "failure_outscores_legal_play",
                    f"a Policy that fails after {steps} steps scores {failed:.6g}, but {legal:.6g} if it "
                    "plays on. Keep failed Episodes in the score, no better than the worst legal one",
                )


def _failed(record: EpisodeRecord, steps: int, code: PolicyFailureCode = "exception") -> EpisodeRecord:
    return dataclasses.replace(record, transitions=record.transitions[:steps], policy_failure=code)


def _feedback(benchmark: Benchmark, *records: EpisodeRecord) -> Feedback:
    failures = [record for record in records if record.policy_failure]
    about = f" on an Episode that failed after {failures[0].steps} steps" if failures else ""
    with calling(f"feedback(){about}", "feedback_error"):
        feedback = benchmark.feedback(records)
    if not isinstance(feedback, Feedback):
        raise Fault("feedback_error", f"feedback() returned a {type(feedback).__name__}, not a Feedback")
    return feedback


def _flat(value: object) -> bytes:
    return b"\0".join([*canonical(value), repr(value).encode()])


def _places(feedback: Feedback) -> Iterator[tuple[str, bytes]]:
    yield "Feedback's content", _flat(feedback.content)
    for artifact in feedback.artifacts:
        place, data = f"the artifact {artifact.name}", artifact.content
        yield place, artifact.name.encode()
        yield place, gzip.decompress(data) if data.startswith(b"\x1f\x8b\x08") else data
        if data.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                yield from ((place, archive.read(name)) for name in archive.namelist())


def _holds(data: bytes, seed: int) -> bool:
    packed = [struct.pack(order + code, seed) for order in "<>" for code in "Qd"]
    written = [b"%d" % seed, b"%x" % seed]
    # Digits inside a longer number, such as a float's decimals, are chance.
    alone = (re.search(rb"(?<!\d)(?<!\d\.)%b(?!\d)" % text, data) for text in written if text in data)
    return any(form in data for form in packed) or any(alone)
