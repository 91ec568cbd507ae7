"""Write a finding out as a pytest test."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import PurePath

from ..._base.loading import absolute
from ...errors import ConfigError
from ..adapter.actions import distinct
from ..playing.replay import attempts, require_trace
from ..trace import Trace

_TEST = '''\
"""Written by evopolicygym. This test fails for as long as its actions break the environment."""

{imports}from evopolicygym.explore import load_environment, play

ACTIONS = [
{actions}]


def test_{name}():
    # Found: {finding!a}
    environment = load_environment({reference})
{body}'''
FROM_HERE = "from pathlib import Path\n\n"  # what `from_test` needs


def name_of(finding: str) -> str:
    """A name for files and tests: the same for the same text, and safe whatever the text holds."""
    words = "_".join(re.findall("[a-z0-9]+", finding.lower()))[:48].strip("_")
    return f"{words or 'finding'}_{sha256(finding.encode(errors='replace')).hexdigest()[:8]}"


def regression_test(
    trace: Trace, factory: str, *, directory: str | os.PathLike[str] = ".", action_names: Sequence[str] = ()
) -> str:
    """The source of a test, for saving in `directory`, that fails while the actions end in a failure.

    It holds no observation, so that it stays valid when features, labels or rewards change.
    """
    if not require_trace(trace).finding:
        raise ConfigError("the Trace does not end in a failure, so there is nothing to test")
    if action_names:
        trace = replace(trace, action_names=distinct(tuple(action_names)))
    source, _, name = absolute(factory).rpartition(":")
    in_file = source.endswith(".py")
    body = [
        f"finding = play(environment, ACTIONS, seed={trace.environment_seed}, dt={trace.dt!r}).finding",
        "assert not finding",
    ]
    return _TEST.format(
        imports=FROM_HERE if in_file else "",
        actions="".join(f"    {move!a},\n" for move in trace.script),
        name=name_of(trace.finding),
        finding=trace.finding,
        reference=from_test(source, directory, f":{name}") if in_file else ascii(factory),
        body=function_body(body, trace),
    )


def from_test(file: str, directory: str | os.PathLike[str], suffix: str = "") -> str:
    """An expression that finds `file` from the test's own place, so that the test runs in any clone."""
    relative = f"/{PurePath(os.path.relpath(file, directory)).as_posix()}{suffix}"
    return f"str(Path(__file__).parent) + {relative!a}"


def function_body(lines: list[str], trace: Trace) -> str:
    """`lines`, in a loop if the finding does not show every time."""
    if trace.flaky:
        loop = f"for _ in range({attempts(trace)}):  # the bug does not show every time"
        lines = [loop, *(f"    {line}" for line in lines)]
    return "".join(f"    {line}\n" for line in lines)
