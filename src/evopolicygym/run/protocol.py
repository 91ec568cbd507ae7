"""The Session as `evopolicygym-session` speaks to it: a line of JSON in, an answer out."""

from base64 import b64encode
from typing import Any

import msgspec

from ..errors import SessionError
from ..session import PROTOCOL, refusal
from .answers import receipt
from .session import Session


class _Request(msgspec.Struct, tag_field="command", tag=str.lower, forbid_unknown_fields=True):
    def perform(self, session: Session) -> object:
        raise NotImplementedError


class Submit(_Request):
    episodes: str

    def perform(self, session: Session) -> object:
        return receipt(session.submit(self.episodes))


class Finish(_Request):
    ids: list[str]

    def perform(self, session: Session) -> object:
        session.finish(self.ids)
        return {"agent_authority_closed": True, "candidate_submission_ids": self.ids}


class Compare(_Request):
    ids: tuple[str, str]

    def perform(self, session: Session) -> object:
        return session.compare(*self.ids)


class Restore(_Request):
    id: str

    def perform(self, session: Session) -> object:
        program = session.program(self.id)
        contents = {path: b64encode(program.read_bytes(path)).decode() for path in program.files}
        return {"submission_id": self.id, "program_digest": program.digest, "contents": contents}


class Check(_Request):
    def perform(self, session: Session) -> object:
        program, output = session.check()
        return {"program_digest": program.digest, "files": program.files, "output": output}


class Status(_Request):
    def perform(self, session: Session) -> object:
        return session.status()


class Task(_Request):
    def perform(self, session: Session) -> object:
        return {"instructions": session.task, "benchmark": session.state.started.benchmark}


_decoder = msgspec.json.Decoder(Submit | Finish | Compare | Restore | Check | Status | Task)


def answer(session: Session, line: bytes) -> dict[str, Any]:
    try:
        request: _Request = _decoder.decode(line)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        return refusal("invalid_request", f"The request is malformed: {error!s:.200}")
    try:
        return {"ok": True, "protocol": PROTOCOL, "result": request.perform(session)}
    except SessionError as refused:
        return refusal(refused.code, refused.message)
