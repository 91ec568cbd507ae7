"""Write a finding out as a pytest test."""

import os
import re
from collections.abc import Sequence
from hashlib import sha256
from pathlib import PurePath
from typing import cast

from ..._loading import absolute, load_object
from ...errors import ConfigError
from ..adapter.contract import Resettable
from ..errors import AdapterError
from ..playing.replay import require_trace
from ..playing.runner import describe
from ..trace import Trace

_TEST = '''\
"""Written by evopolicygym. This test fails for as long as its actions break the environment."""

{imports}from evopolicygym.explore import load_environment, play

ACTIONS = [
{actions}]


def test_{name}():
    # Found: {finding!a}
    environment = load_environment({reference})
    finding = play(environment, ACTIONS, seed={seed}, dt={dt!r}).finding
    assert not finding
'''


def load_environment(factory: str) -> Resettable:
    """Call the class or function that `module:name` or `file.py:name` refers to, with no arguments."""
    build = load_object(factory)
    if not callable(build):
        raise ConfigError(f"{factory} is a {type(build).__name__}; name a class or function that builds one")
    try:
        return cast(Resettable, build())
    except (Exception, SystemExit) as error:
        raise AdapterError(f"{factory}() {describe(error)}") from error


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
    source, _, name = absolute(factory).rpartition(":")
    imports, reference = "", ascii(factory)
    if source.endswith(".py"):  # found from the test's own place, so that it runs in any clone
        relative = f"/{PurePath(os.path.relpath(source, directory)).as_posix()}:{name}"
        imports, reference = "from pathlib import Path\n\n", f"str(Path(__file__).parent) + {relative!a}"
    comments = {action: f"  # {text!a}" for action, text in enumerate(action_names) if text != str(action)}
    return _TEST.format(
        imports=imports,
        actions="".join(f"    {action},{comments.get(action, '')}\n" for action in trace.actions),
        name=name_of(trace.finding),
        finding=trace.finding,
        reference=reference,
        seed=trace.environment_seed,
        dt=trace.dt,
    )
