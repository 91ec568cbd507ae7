import shutil
from pathlib import Path

import pytest

# It can be started again at any point, and always ends with the same Program.
AGENT = """\
echo "class P: act = lambda self, digit: $1
make_policy = lambda context: P()" > program/policy.py
evopolicygym-session submit program --episodes 0
if [ -n "$2" ] && [ -e "$2/shut" ]; then
    touch "$2/waiting-$$"
    while [ -e "$2/shut" ]; do sleep 0.05; done
fi
evopolicygym-session finish submission-000001
"""


@pytest.fixture(scope="session")
def furnish():
    """Gives a folder the files that the tests' Experiments name."""

    def furnish(folder):
        shutil.copy(Path(__file__).with_name("games.py"), folder)
        (folder / "agent.sh").write_text(AGENT)
        (folder / "tips").mkdir()
        (folder / "tips" / "SKILL.md").write_text("Name the digit.")
        (folder / "gate").mkdir()
        return folder

    return furnish
