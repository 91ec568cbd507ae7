"""Coding Agents: the contract, and one small adapter for each tool."""

from .invocation import (
    AgentInvocation,
    AgentLogs,
    AgentReport,
    AgentTask,
    CodingAgent,
    Usage,
    command_invocation,
    resolve_executable,
)
from .optimizer import Optimizer
from .registry import agent_names, load_agent
from .shell import ShellCommand

__all__ = [
    "AgentInvocation",
    "AgentLogs",
    "AgentReport",
    "AgentTask",
    "CodingAgent",
    "Optimizer",
    "ShellCommand",
    "Usage",
    "agent_names",
    "command_invocation",
    "load_agent",
    "resolve_executable",
]
