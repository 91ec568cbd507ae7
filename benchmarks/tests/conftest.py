import os
import subprocess
import sys

import pytest


@pytest.fixture
def run_tidily(tmp_path):
    """Runs Python and returns its output. It must pass, warn of nothing, and leave no file behind."""

    def run(*arguments):
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        assert list(tmp_path.iterdir()) == []
        return done.stdout

    return run
