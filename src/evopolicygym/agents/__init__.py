"""Coding Agents: the contract, and one small adapter for each tool."""

from ..record.usage import AgentReport, Usage
from .invocation import (
    COST_LEFT,
    AgentInvocation,
    AgentLogs,
    AgentTask,
    CodingAgent,
    command_invocation,
    resolve_executable,
)
from .login import Login
from .optimizer import Optimizer
from .registry import agent_names, load_agent
from .shell import ShellCommand
from .tools.claude_code import ClaudeCode
from .tools.codex import Codex
from .tools.gemini_cli import GeminiCli
from .tools.kimi_code import KimiCode
from .tools.mini_swe_agent import MiniSweAgent
from .tools.opencode import OpenCode
from .tools.qoder import Qoder

__all__ = [
    "COST_LEFT",
    "AgentInvocation",
    "AgentLogs",
    "AgentReport",
    "AgentTask",
    "ClaudeCode",
    "Codex",
    "CodingAgent",
    "GeminiCli",
    "KimiCode",
    "Login",
    "MiniSweAgent",
    "OpenCode",
    "Optimizer",
    "Qoder",
    "ShellCommand",
    "Usage",
    "agent_names",
    "command_invocation",
    "load_agent",
    "resolve_executable",
]
