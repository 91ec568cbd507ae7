"""For the tools that serve many providers: which key and which host a `provider/model` needs."""

import re

from ...errors import ConfigError

_HOSTED = {
    "anthropic": "api.anthropic.com",
    "deepseek": "api.deepseek.com",
    "gemini": "generativelanguage.googleapis.com",
    "github-copilot": "*.githubcopilot.com",
    "google": "generativelanguage.googleapis.com",
    "groq": "api.groq.com",
    "mistral": "api.mistral.ai",
    "openai": "api.openai.com",
    "opencode": "opencode.ai",
    "openrouter": "openrouter.ai",
    "xai": "api.x.ai",
}
_LOCAL = {"ollama": "http://localhost:11434", "ollama_chat": "http://localhost:11434"}


class Provider:
    def __init__(self, model: str) -> None:
        self.name, _, self.model = model.partition("/")
        if not self.name or not self.model:
            raise ConfigError(f"write the model as PROVIDER/MODEL, such as openai/gpt-5.5, not {model!r}")
        self.hosted = self.name in _HOSTED

    def variable(self, suffix: str) -> str:
        return re.sub(r"\W", "_", f"{self.name}_{suffix}").upper()

    def hosts(self, base_url: str | None, granted_elsewhere: object) -> tuple[str, ...]:
        host = base_url or (_HOSTED | _LOCAL).get(self.name)
        if not host and not granted_elsewhere:
            raise ConfigError(
                f"the address of the provider {self.name!r} is not known; set the Agent's option base_url"
            )
        return (host,) if host else ()
