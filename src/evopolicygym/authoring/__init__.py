"""All that a Benchmark package needs beside `evopolicygym.policy`."""

from ..artifacts import Artifact, ArtifactRetention
from ..results import Feedback, ScoreDirection
from .conformance import BenchmarkFixture, ConformanceIssue, ConformanceReport, check_benchmark, quick_check
from .contract import (
    Benchmark,
    BenchmarkSpec,
    Environment,
    EpisodeRecord,
    EpisodeSpec,
    InvalidAction,
    Step,
    Transition,
)
from .opening import open_environment
from .simple import SimpleBenchmark

__all__ = [
    "Artifact",
    "ArtifactRetention",
    "Benchmark",
    "BenchmarkFixture",
    "BenchmarkSpec",
    "ConformanceIssue",
    "ConformanceReport",
    "Environment",
    "EpisodeRecord",
    "EpisodeSpec",
    "Feedback",
    "InvalidAction",
    "ScoreDirection",
    "SimpleBenchmark",
    "Step",
    "Transition",
    "check_benchmark",
    "open_environment",
    "quick_check",
]
