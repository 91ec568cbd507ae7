"""Coding Agents: the contract, and one small adapter for each tool."""

from .claude_code import ClaudeCode
from .codex import Codex
from .gemini_cli import GeminiCli
from .invocation import (
    COST_LEFT,
    AgentInvocation,
    AgentLogs,
    AgentReport,
    AgentTask,
    CodingAgent,
    Usage,
    command_invocation,
    resolve_executable,
)
from .kimi_code import KimiCode
from .login import Login
from .mini_swe_agent import MiniSweAgent
from .opencode import OpenCode
from .optimizer import Optimizer
from .qoder import Qoder
from .registry import agent_names, load_agent
from .shell import ShellCommand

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
