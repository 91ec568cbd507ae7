"""Write a Run's record. Content is made durable first, then the journal line that commits it."""

import time
from collections.abc import Iterable, Iterator, Sequence

from .._base.files import remove_tree, replace_file
from .._base.json_values import pretty
from .._base.snapshot import Snapshot
from .._base.wire import encode
from ..artifacts import Artifact
from ..authoring.contract import EpisodeRecord
from ..evaluation.playing import PlayedEvaluation
from ..evaluation.spool import Transitions
from ..evaluation.tally import OnEpisode
from ..record import events
from ..record.journal import Journal
from ..record.reader import Record
from ..record.store import Store
from ..record.summary import run_document
from .observer import RunObserver, notify

# Losing one of these in a power cut loses nothing, so they do not wait for the disk.
_PASSING = (events.AgentWorking, events.EvaluationProgressed, events.HostRefused)


class Recorder:
    def __init__(self, record: Record, journal: Journal, observer: RunObserver | None) -> None:
        self.record, self.state, self.journal, self._observer = record, record.state, journal, observer

    def append(self, event: events.AnyEvent) -> None:
        self.record.objects.commit(durable=self.journal.durable)
        self.journal.append(event, durable=not isinstance(event, _PASSING))
        self.state.apply(event)
        if self._observer:
            notify(self._observer, event, self.state)

    def progress(self, stage: events.Stage, name: str, total: int, later: int = 0) -> OnEpisode:
        """A callback that notes each second how far an Evaluation is. `later` Episodes will follow."""
        start = noted = time.monotonic()

        def note(done: int, failures: int) -> None:
            nonlocal noted
            if done and (now := time.monotonic()) - noted > 1:
                noted, left = now, round((now - start) / done * (total - done + later), 1)
                self.append(events.EvaluationProgressed(stage, name, done, total, failures, left))

        return note

    def store_evaluation(self, outcome: PlayedEvaluation) -> events.StoredEvaluation:
        objects, result = self.record.objects, outcome.result
        content = objects.put(encode(result.feedback.content))
        trajectories = objects.put_pieces(encode_trajectories(outcome.records))
        return events.StoredEvaluation(result.feedback.score, result.episodes, content, trajectories)

    def store_artifacts(
        self, submission_id: str, artifacts: Iterable[Artifact]
    ) -> tuple[events.StoredArtifact, ...]:
        stores = {"permanent": self.record.objects, "bulk": self.record.bulk(submission_id)}
        stored = tuple(
            events.StoredArtifact(
                a.name, a.media_type, a.retention, stores[a.retention].put(a.content), a.size
            )
            for a in artifacts
        )
        stores["bulk"].commit(durable=self.journal.durable)
        return stored

    def discard_uncommitted(self) -> None:
        self.record.objects.discard()
        remove_tree(self.record.bulk(self.state.next_submission_id).folder)

    def write_summary(self) -> None:
        """Write `run.json` and `final/`. Both follow from the journal, so a lost one is written again."""
        path = self.record.path
        if self.state.final_submission_id and not (path / "final").exists():
            remove_tree(partial := path / ".final")
            self.record.program(self.state.final_submission_id).write_to(partial)
            partial.rename(path / "final")
        replace_file(path / "run.json", pretty(run_document(self.state)))


def store_snapshot(objects: Store, snapshot: Snapshot) -> events.StoredSnapshot:
    return events.StoredSnapshot(
        snapshot.digest, {path: objects.put(snapshot.read_bytes(path)) for path in snapshot.files}
    )


def encode_trajectories(records: Sequence[EpisodeRecord]) -> Iterator[bytes]:
    for record in records:
        episode, transitions = record.episode, record.transitions
        assert isinstance(transitions, Transitions)
        actions, rewards = transitions.encoded_actions(), transitions.rewards()
        yield encode([episode.environment_seed, episode.scenario, record.policy_seed, actions, rewards])
