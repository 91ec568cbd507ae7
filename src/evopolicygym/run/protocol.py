"""The Session as `evopolicygym-session` speaks to it: a line of JSON in, an answer out."""

from base64 import b64encode
from contextlib import suppress
from typing import Any

import msgspec

from ..errors import SessionError
from ..session import PROTOCOL, refusal
from .session import Session


class _Request(msgspec.Struct, tag_field="command", tag=str.lower, forbid_unknown_fields=True):
    def perform(self, session: Session) -> object:
        raise NotImplementedError


class Submit(_Request):
    episodes: str
    note: str = ""

    def perform(self, session: Session) -> object:
        return session.submit(self.episodes, note=self.note)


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
        return session.check()


class Try(_Request):
    id: str | None = None

    def perform(self, session: Session) -> object:
        return session.try_program(self.id)


class Status(_Request):
    all: bool = False

    def perform(self, session: Session) -> object:
        return session.status(everything=self.all)


class Task(_Request):
    def perform(self, session: Session) -> object:
        return {"instructions": session.task, "benchmark": session.state.started.benchmark}


_decoder = msgspec.json.Decoder(Submit | Finish | Compare | Restore | Check | Try | Status | Task)


def answer(session: Session, line: bytes) -> dict[str, Any]:
    try:
        request: _Request = _decoder.decode(line)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        return refusal("invalid_request", f"The request is malformed: {error!s:.200}")
    try:
        return {"ok": True, "protocol": PROTOCOL, "result": request.perform(session)}
    except SessionError as refused:
        return refusal(refused.code, refused.message)


def answer_at_once(session: Session, line: bytes) -> dict[str, Any] | None:
    """For the requests that only read, and so need not wait for their turn."""
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        if isinstance(_decoder.decode(line), Status | Task):
            return answer(session, line)
    return None
