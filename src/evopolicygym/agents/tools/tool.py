"""What every adapter of an installed coding tool does alike."""

import json
import os
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, ClassVar
from urllib.parse import urlsplit

from msgspec import Meta

from ..._base.fields import Checked, Text
from ...errors import AgentRunError, ConfigError
from ...execution.hosts import parse_host
from ...record.usage import AgentReport
from ..invocation import AgentInvocation, AgentLogs, AgentTask, resolve_executable
from .install import Install, program_install

COMMAND_SECONDS = 24 * 3600  # a `submit` may take long, and the Run has a time limit of its own
_GRACE_SECONDS = 30  # for the model's last words, after which the tool reports its usage
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE")
# For the unsafe mode. The sandbox puts its own proxy in their place.
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
_NOT_IDENTITY = ("executable", "base_url", "variables")


@dataclass(frozen=True, kw_only=True)
class Tool(Checked, ABC):
    """A subclass adds the fields `model` and `executable`, and its own settings."""

    base_url: Text | None = None
    """Where the model is served, in place of its provider's address."""
    max_cost_usd: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    """For the whole Run, over all resumes."""
    variables: tuple[Text, ...] | Text = ()
    """More environment variables to pass on, by name. With these, no login is looked for."""

    name: ClassVar[str]
    how_to_install: ClassVar[str]
    how_to_log_in: ClassVar[str]
    limits_cost: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.variables, str):
            object.__setattr__(self, "variables", tuple(self.variables.replace(",", " ").split()))
        if any("=" in name for name in self.variables):
            raise ConfigError("variables takes only names, so that no value reaches the record")
        if self.max_cost_usd and not self.limits_cost:
            raise ConfigError(
                f"{self.name} cannot keep to a cost limit; limit its time or its budget instead"
            )
        if self.base_url and (not self.base_url.startswith(("http://", "https://")) or "@" in self.base_url):
            raise ConfigError("base_url must start with http:// or https://, and hold no password")

    @abstractmethod
    def invoke(self, install: Install, task: str) -> AgentInvocation:
        """The part that is this tool's own: its command, variables, files, login and hosts."""

    @abstractmethod
    def read(self, logs: AgentLogs) -> AgentReport:
        """Its usage, and why it gave up if it did."""

    def find_install(self, executable: str) -> Install:
        return program_install(executable)

    def require_login(self, found: object) -> None:
        if not found and not self.variables:
            raise AgentRunError(f"{self.name} is not logged in: {self.how_to_log_in}")

    def require_variables(self, provider: str, example: str) -> None:
        """A cloud's credentials open more than a model, so the Agent gets them only by name."""
        if not self.variables:
            raise AgentRunError(
                f"{self.name} is set up for {provider}, and has no key for it that the Agent may hold. Name "
                f"what it needs in the option variables, such as {example}, and its hosts with --allow-host"
            )

    def build_invocation(self, task: AgentTask) -> AgentInvocation:
        settings = {name: value for name, value in vars(self).items() if value is not None}
        try:
            executable = resolve_executable(settings["executable"])
        except AgentRunError as error:
            raise AgentRunError(f"{error}; install {self.name} with `{self.how_to_install}`") from error
        install = self.find_install(executable)
        own = self.invoke(install, task.instructions)
        certificates = from_environment(*_CERTIFICATES)
        addresses = (*own.hosts, *from_environment(*_PROXIES).values())
        return replace(
            own,
            recorded_command=tuple(word.replace(task.instructions, "<task.md>") for word in own.command),
            identity={"name": self.name, "version": install.version, **own.identity}
            | {name: str(value) for name, value in settings.items() if name not in _NOT_IDENTITY},
            instructions=task.instructions,
            stdout_media_type="application/x-ndjson",
            inherited_environment=(*own.inherited_environment, *self.variables, *certificates, *_PROXIES),
            secrets=(*own.secrets, *(urlsplit(url).password or "" for url in addresses if "@" in url)),
            paths=(*install.paths, *own.paths, *certificates.values()),
            hosts=tuple(dict.fromkeys(map(_without_path, own.hosts))),
            grace_seconds=_GRACE_SECONDS,
            max_cost_usd=self.max_cost_usd,
            read_logs=self._read_and_advise,
        )

    def _read_and_advise(self, logs: AgentLogs) -> AgentReport:
        report = self.read(logs)
        advice = {
            "not_logged_in": f"To log in, {self.how_to_log_in}.",
            "rate_limited": "Resume the Run when the limit has lifted.",
        }.get(report.failure or "")
        return replace(report, message=f"{report.message} {advice}") if advice else report


def _without_path(address: str) -> str:
    host, port = parse_host(address)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def flags(values: Mapping[str, object]) -> list[str]:
    """`--flag=value` for each value that is set."""
    return [f"{flag}={value}" for flag, value in values.items() if value is not None]


def from_environment(*names: str) -> dict[str, str]:
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def user_folder(variable: str, default: str) -> Path:
    """Where the user's own tool keeps its files."""
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


def user_settings(path: Path, *, comments: bool = False) -> dict[str, Any]:
    """A JSON or TOML file of the user's own tool. Adapters take from it only how to reach the model."""
    import json5  # only when a tool starts

    try:
        text = path.read_text("utf-8-sig").strip()
        if path.suffix == ".toml":
            return tomllib.loads(text)
        return dict(json5.loads(text or "{}") if comments else json.loads(text or "{}"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise AgentRunError(f"cannot read {path}: {error}") from error


def dotenv(path: Path, *names: str) -> dict[str, str]:
    """Of the user's `.env` file, these variables."""
    from dotenv import dotenv_values  # slow to import

    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    values = dotenv_values(stream=StringIO(text), interpolate=False)
    return {name: value for name in names if (value := values.get(name))}


def toml(settings: Mapping[str, Any]) -> bytes:
    """TOML has no null, so settings that are None are left out."""
    import tomli_w  # only when a tool starts

    return tomli_w.dumps({name: value for name, value in settings.items() if value is not None}).encode()
