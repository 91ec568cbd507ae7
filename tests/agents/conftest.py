import os

import pytest
from agents.stand_ins import KEY


@pytest.fixture
def home(tmp_path, monkeypatch):
    """No installed tool, login or variable of this machine can be found."""
    for name in set(os.environ) - {"LD_LIBRARY_PATH"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path


@pytest.fixture
def key(home, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
