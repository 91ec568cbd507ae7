"""`evopolicygym-session`, the Agent's command. It runs hundreds of times in a Run, so it imports little.

A request is one line of JSON to the socket in `$EVOPOLICYGYM_SESSION`, and so is the answer.
"""

import argparse
import json
import os
import socket
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

PROTOCOL = "agent-session/v3"


def refusal(code: str, message: str) -> dict[str, Any]:
    return {"ok": False, "protocol": PROTOCOL, "error": {"code": code, "message": message}}


def request(command: str, **fields: object) -> dict[str, Any]:
    """Send one request, and return the answer that the command would print."""
    try:
        if "EVOPOLICYGYM_SESSION" not in os.environ:
            return refusal(
                "client_error", "This command works only for the Agent of a Run; see `evopolicygym run`."
            )
        with socket.socket(socket.AF_UNIX) as host:
            host.connect(os.environ["EVOPOLICYGYM_SESSION"])
            host.sendall(json.dumps({"command": command, **fields}).encode() + b"\n")
            answer: dict[str, Any] = json.loads(host.makefile("rb").readline())
        if command == "restore" and answer["ok"]:
            _replace_program(answer["result"].pop("contents"))
    except (OSError, ValueError) as error:
        return refusal("client_error", f"`{command}` did not get through: {error}")
    return answer


def _program_folder() -> str:
    return os.path.join(os.environ.get("EVOPOLICYGYM_WORKSPACE", ""), "program")


def _replace_program(contents: dict[str, str]) -> None:
    """Done here, with the Agent's own rights, so that the Host never writes where the Agent can put links."""
    from base64 import b64decode
    from pathlib import Path

    from ._base.files import remove_tree

    folder = Path(_program_folder())
    for entry in list(folder.iterdir()):
        if not entry.name.startswith("."):  # such as .git, which no Program holds
            remove_tree(entry)
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b64decode(content))


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # A fixed width spares argparse the import of shutil.
        super().__init__(formatter_class=lambda prog: argparse.HelpFormatter(prog, width=100), **settings)

    def error(self, message: str) -> NoReturn:
        _leave(refusal("invalid_request", f"{message}. See `{self.prog} --help`."), 2)


def _program(path: str) -> None:
    folder = os.path.realpath(_program_folder())
    meant = {os.path.realpath(os.path.join(start, path)) for start in (".", os.path.dirname(folder))}
    if not meant & {folder, os.path.join(folder, "policy.py")}:
        raise argparse.ArgumentTypeError(f"only the workspace's program/ can be submitted, not {path!r}")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="evopolicygym-session",
        description="Submit Programs and finish the Run. Every command prints one line of JSON.",
        epilog="Example: evopolicygym-session submit program --episodes 0:2,4:8",
    )
    add = parser.add_subparsers(dest="command", required=True).add_parser
    submit = add("submit", help="evaluate program/ on training Episodes; each costs one unit of budget")
    submit.add_argument("--episodes", required=True, nargs="+", help="indices and half-open ranges: 0:2,4:8")
    submit.add_argument("--note", default="", help="why you made this edit; it is kept for the report")
    for command in (submit, add("check", help="call program/ on made-up observations; free")):
        command.add_argument("program", nargs="?", type=_program, help="program")
    add("finish", help="name your candidates and end the Session").add_argument(
        "ids", nargs="+", metavar="ID"
    )
    attempt = add("try", help="where program/ first acts otherwise than a Submission did; free")
    attempt.add_argument("id", nargs="?", metavar="ID", help="by default the latest")
    status = add("status", help="budget, time left, the latest Submissions and the one in play; free")
    status.add_argument("--all", action="store_true", help="list every Submission")
    add("task", help="the task text and the Benchmark's spec; free")
    add("compare", help="the second less the first, on shared indices; free").add_argument(
        "ids", nargs=2, metavar="ID"
    )
    add("restore", help="put a Submission's files back in program/; free").add_argument("id", metavar="ID")
    return parser


def _leave(answer: dict[str, Any], failure_status: int) -> NoReturn:
    print(json.dumps(answer, separators=(",", ":")), file=sys.stdout if answer["ok"] else sys.stderr)
    sys.exit(0 if answer["ok"] else failure_status)


def _is_folder_name(word: str, before: str) -> bool:
    return not word.lstrip(",: ")[:1].isdigit() and not word.startswith("--") and before != "--note"


def main() -> None:
    words = sys.argv[1:]
    if words[1:2] == ["--episodes"] and len(words) > 3 and _is_folder_name(words[-1], words[-2]):
        words.insert(1, words.pop())  # the folder came last, where --episodes would swallow it
    fields = vars(_parser().parse_args(words))
    fields.pop("program", None)
    if "episodes" in fields:
        fields["episodes"] = " ".join(fields["episodes"])
    _leave(request(**fields), 1)
