"""Which key and which host a `provider/model` needs, and how much context its server has."""

import json
import re
from contextlib import suppress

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
_USUAL_CONTEXT = 2**17  # for a model of which nothing is known


class Provider:
    def __init__(self, model: str) -> None:
        self.name, _, self.model = model.partition("/")
        if not self.name or not self.model:
            raise ConfigError(f"write the model as PROVIDER/MODEL, such as openai/gpt-5.5, not {model!r}")
        self.hosted = self.name in _HOSTED

    def variable(self, suffix: str) -> str:
        family = self.name.removesuffix("_chat")  # LiteLLM's `ollama_chat` reads OLLAMA_API_BASE
        return re.sub(r"\W", "_", f"{family}_{suffix}").upper()

    def context(self, url: str | None, key: str | None) -> int | None:
        """In tokens. None where the tools know it themselves."""
        return served_context(url, self.model, key) or (None if self.hosted else _USUAL_CONTEXT)

    def hosts(self, base_url: str | None, granted_elsewhere: object) -> tuple[str, ...]:
        host = base_url or (_HOSTED | _LOCAL).get(self.name)
        if not host and not granted_elsewhere:
            raise ConfigError(
                f"the address of the provider {self.name!r} is not known; set the Agent's option base_url"
            )
        return (host,) if host else ()


def served_context(url: str | None, model: str | None, key: str | None) -> int | None:
    """The tokens of context that the user's own server lists for `model`. Without them no tool compacts."""
    from http.client import HTTPException
    from urllib.request import ProxyHandler, Request, build_opener  # slow to import

    if not url or not url.startswith("http://"):  # the tools know the hosted models
        return None
    request = Request(f"{url.rstrip('/')}/models")
    request.add_unredirected_header("Authorization", f"Bearer {key or 'none'}")
    with suppress(OSError, HTTPException, ValueError, LookupError, TypeError):
        with build_opener(ProxyHandler({})).open(request, timeout=5) as answer:
            listed = json.load(answer)["data"]
        # llama.cpp serves its one model under any name.
        match listed if len(listed) == 1 else [each for each in listed if each["id"] == model]:
            case [
                {"max_model_len": int(size)} | {"context_length": int(size)} | {"meta": {"n_ctx": int(size)}}
            ]:
                return size
    return None
