"""The versioned JSON form that Traces, networks and checkpoints share."""

import os
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import msgspec

from .._base.files import replace_file
from .._base.json_values import pretty
from .errors import FormatError

# As a JSON number, a 64-bit seed would be rounded by JavaScript and Lua.
SeedText = Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,20}\Z")]


class Versioned:
    """A value with a JSON form, which names its `schema`. Other schemas and unknown fields are refused."""

    schema: ClassVar[str]
    older_schemas: ClassVar[tuple[str, ...]] = ()

    def _to_document(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        raise NotImplementedError

    def to_json(self) -> str:
        return pretty({"schema": self.schema} | self._to_document()).decode()

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            document = msgspec.json.decode(text, type=dict[str, Any])
            if (schema := document.pop("schema", None)) not in (cls.schema, *cls.older_schemas):
                raise ValueError(f"its schema is {schema!r:.60}, and the newest known is {cls.schema!r}")
            return cls._from_document(document)
        except (ValueError, msgspec.MsgspecError, RecursionError) as error:
            raise FormatError(f"not a {cls.__name__}: {error}") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        replace_file(Path(path).resolve(), self.to_json().encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls.from_json(Path(path).read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError as error:
            raise FormatError(f"{path} is not UTF-8 text; save it as UTF-8") from error
        except FormatError as error:
            raise FormatError(f"{path} is {error}") from error
