"""Runs each page's `python` blocks in order. A block that starts with `# file: NAME` is saved instead."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(?:# file: (\S+)\n)?(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda p: p.name
)
def test_the_samples_run(page, tmp_path):
    script = []
    for language, name, code in BLOCK.findall(page.read_text()):
        if name:
            script.append(f"__import__('pathlib').Path({name!r}).parent.mkdir(parents=True, exist_ok=True)")
            script.append(f"__import__('pathlib').Path({name!r}).write_text({code!r})")
        elif language == "python":
            script.append(code)
    (tmp_path / "page.py").write_text("\n".join(script))
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    if sys.version_info >= (3, 15) and "h5py, which has no wheel" in done.stderr:
        pytest.skip("h5py has no wheel for Python 3.15")
    if page.name in ("worlds.md", "training.md") and not find_spec("evopolicygym_benchmarks"):
        pytest.skip("the Worlds are in the package of benchmarks/")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text())
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
