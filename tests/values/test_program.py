import hashlib
import os
import threading

import pytest

from evopolicygym import Program
from evopolicygym.errors import AgentSkillError, ProgramChangedError, ProgramLimitError, ProgramSourceError
from evopolicygym.program import ProgramLimits
from evopolicygym.skills import AgentSkill


@pytest.fixture
def folder(tmp_path):
    Program({"policy.py": b"A", "data/w.bin": b"BC"}).write_to(tmp_path / "p")
    return tmp_path / "p"


def test_the_digest_follows_the_published_encoding(folder):
    def sized(data):
        return len(data).to_bytes(8) + data

    head = (
        b"evopolicygym/program/v1\0" + sized(b"policy.py:make_policy") + sized(b"policy/v2") + (2).to_bytes(8)
    )
    body = b"".join(map(sized, [b"data/w.bin", b"BC", b"policy.py", b"A"]))
    program = Program.from_directory(folder)
    assert program.digest == f"sha256:{hashlib.sha256(head + body).hexdigest()}"
    assert (program.files, program.file_count, program.total_bytes) == (("data/w.bin", "policy.py"), 2, 3)


def test_caches_and_dot_names_are_left_out(folder):
    clean = Program.from_directory(folder)
    for name in ("__pycache__/a.txt", "data/old.pyc", ".git/HEAD", "data/.keep"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    assert Program.from_directory(folder) == clean


@pytest.mark.parametrize(
    "make", [os.mkfifo, lambda path: os.symlink("w.bin", path), lambda path: os.symlink("..", path)]
)
def test_links_and_special_files_are_refused_by_name(folder, make):
    make(folder / "data" / "odd")
    with pytest.raises(ProgramSourceError, match="data/odd"):
        Program.from_directory(folder)


@pytest.mark.parametrize("name", [b"line\nbreak", b"\xff.txt", b"a\\b"])
def test_names_that_do_not_travel_are_refused(folder, name):
    (folder / os.fsdecode(name)).touch()
    with pytest.raises(ProgramSourceError, match="rename"):
        Program.from_directory(folder)


@pytest.mark.parametrize("limit", [{"max_files": 1}, {"max_total_bytes": 2}, {"max_file_bytes": 1}])
def test_limits(folder, limit):
    with pytest.raises(ProgramLimitError):
        Program.from_directory(folder, limits=ProgramLimits(**limit))


def test_a_huge_file_is_refused_unread(folder):
    os.truncate(folder / "policy.py", 2**40)
    with pytest.raises(ProgramLimitError, match=r"policy\.py"):
        Program.from_directory(folder)


def test_a_misnamed_entry_point_is_pointed_out(folder):
    (folder / "policy.py").rename(folder / "Policy.py.txt")
    with pytest.raises(ProgramSourceError, match=r"Policy\.py\.txt"):
        Program.from_directory(folder)


def test_a_directory_that_changes_is_refused(folder):
    (folder / "big").write_bytes(bytes(2**23))
    stop = threading.Event()

    def scribble():
        with (folder / "log").open("ab", buffering=0) as log:
            while not stop.wait(0.0001):
                log.write(b"x")

    (writer := threading.Thread(target=scribble)).start()
    try:
        with pytest.raises(ProgramChangedError):
            for _ in range(2000):
                Program.from_directory(folder)
    finally:
        stop.set()
        writer.join()


def test_a_program_is_immutable_and_never_overwrites(folder):
    program = Program.from_directory(folder)
    with pytest.raises(AttributeError):
        program.digest = ""
    with pytest.raises(FileExistsError):
        program.write_to(folder)


def test_a_skill_needs_its_page(folder):
    with pytest.raises(AgentSkillError, match=r"SKILL\.md"):
        AgentSkill.from_directory(folder)
    (folder / "SKILL.md").touch()
    assert AgentSkill.from_directory(folder).name == "p"


def test_a_program_takes_text_and_names_anything_else():
    assert Program({"policy.py": "é"}) == Program({"policy.py": "é".encode()})
    with pytest.raises(ProgramSourceError, match="text or bytes, not a int"):
        Program({"policy.py": 3})
