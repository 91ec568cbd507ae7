"""mini-swe-agent, which reaches local and hosted models through LiteLLM."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._base.fields import Text
from ...errors import AgentRunError
from ...record.usage import AgentReport, Usage
from ..invocation import COST_LEFT, AgentInvocation, AgentLogs
from .failures import last_complaint, report
from .install import Install, python_install
from .providers import Provider
from .reading import json_lines, total_of_log
from .tool import COMMAND_SECONDS, Tool, dotenv, flags, from_environment, user_folder

_PACKAGES = ".mini-swe-agent"  # in the private home: links to what it may import
_OWN_CONFIG = "MSWEA_MINI_CONFIG_PATH"
_START = (
    f"import os, sys; sys.path.append(os.path.expanduser('~/{_PACKAGES}')); "
    "from minisweagent.run.mini import app; app()"
)
# Its own template is about solving an issue. Only the way to stop is kept.
_TEMPLATE = (
    "{{task}}\nEvery reply must call the bash tool. Each command runs in a new shell. "
    "After `finish`, stop with this command alone: `echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT`"
)


@dataclass(frozen=True)
class MiniSweAgent(Tool):
    model: Text
    reasoning_effort: Text | None = None
    executable: Text = "mini"

    name = "mini-swe-agent"
    how_to_install = "pipx install mini-swe-agent"
    how_to_log_in = "set the provider's key, such as OPENAI_API_KEY"
    limits_cost = True

    def find_install(self, executable: str) -> Install:
        return python_install(executable, "mini-swe-agent", "minisweagent")

    def invoke(self, install: Install, task: str) -> AgentInvocation:
        provider = Provider(self.model)
        key, *addresses = names = [provider.variable(end) for end in ("API_KEY", "BASE_URL", "API_BASE")]
        folder = user_folder("MSWEA_GLOBAL_CONFIG_DIR", ".config/mini-swe-agent")
        found = dotenv(folder / ".env", *names, _OWN_CONFIG) | from_environment(*names, _OWN_CONFIG)
        url = self.base_url or next(filter(None, map(found.get, addresses)), None)
        own_config = Path(found.get(_OWN_CONFIG, ""))
        if not url and own_config.is_file() and re.search(rb"(?m)^[^#\n]*api_base", own_config.read_bytes()):
            raise AgentRunError(f"{own_config} names the model's address; give it as the option base_url")
        self.require_login(key in found or url or not provider.hosted)
        options = {
            "--model": self.model,
            "--agent-class": "mini_log.LoggingAgent",
            "--cost-limit": COST_LEFT if self.max_cost_usd else 0,
            "--task": task,
        }
        packages = install.packages | {"mini_log.py": str(Path(__file__).with_name("mini_log.py"))}
        settings = self._settings(provider.context(url, found.get(key)))
        configs = [f"--config={spec}" for spec in ("mini.yaml", "address.yaml", *settings)]
        # Not every provider reads its address from the variable of its name.
        address = {"model": {"model_kwargs": {"api_base": url} if url else {}}}
        return AgentInvocation(
            (*install.command, "-I", "-S", "-c", _START, *configs, *flags(options)),
            environment={
                key: found.get(key, "none"),  # the client insists on one, even for a local server
                "MSWEA_CONFIGURED": "1",
                "MSWEA_CONFIG_DIR": "~/.config",
                "MSWEA_SILENT_STARTUP": "1",
                "LITELLM_LOCAL_MODEL_COST_MAP": "True",
                **({provider.variable("API_BASE"): url} if url else {}),
            },
            home_files={".config/address.yaml": json.dumps(address).encode()},
            home_links={f"{_PACKAGES}/{name}": path for name, path in packages.items()},
            hosts=provider.hosts(url, self.variables),
        )

    def _settings(self, context: int | None) -> list[str]:
        settings = {
            "agent.instance_template": _TEMPLATE,
            "environment.timeout": COMMAND_SECONDS,
            # A limit cannot be kept without the model's price, so then a missing one is an error.
            "model.cost_tracking": "default" if self.max_cost_usd else "ignore_errors",
            "model.context_window": context,  # it does not start on a model whose size it cannot look up
            "model.model_kwargs.reasoning_effort": self.reasoning_effort,
        }
        return [f"{name}={json.dumps(value)}" for name, value in settings.items() if value]

    def read(self, logs: AgentLogs) -> AgentReport:
        extras = [message.get("extra", {}) for message in json_lines(logs.stdout)]
        answers = [extra for extra in extras if isinstance(extra.get("response"), dict)]
        usage, last = total_of_log(logs.stdout, map(_usage, answers)), extras[-1] if extras else {}
        models = tuple(dict.fromkeys(answer["response"]["model"] for answer in answers))
        status = last.get("exit_status")
        if status == "LimitsExceeded":
            return AgentReport(usage=usage, models=models, cost_limit_reached=True)
        if status == "RepeatedFormatError":
            message = "The model made no valid tool call."
            return AgentReport(usage=usage, models=models, model_failure="malformed_call", message=message)
        error = f"{status}: {last['exception_str']}" if "exception_str" in last else None
        return report(logs, usage, error if status else last_complaint(logs, "Retrying "), models)


def _usage(answer: dict[str, Any]) -> Usage:
    counts = answer["response"].get("usage") or {}
    return Usage(  # it writes zero for what the server left out, and for a model that has no price
        input_tokens=counts.get("prompt_tokens") or None,
        cached_input_tokens=(counts.get("prompt_tokens_details") or {}).get("cached_tokens"),
        output_tokens=counts.get("completion_tokens") if counts.get("prompt_tokens") else None,
        cost_usd=answer.get("cost") or None,
    )
