"""Why an Agent stopped. This decides whether its Run counts, or waits for `resume`."""

import dataclasses
import traceback
from dataclasses import dataclass

from ..agents.supervisor.messages import Exit
from ..record.state import RunState
from ..record.usage import AgentReport
from ..results import RunTerminalReason


@dataclass(frozen=True)
class Ending:
    """A `report` with a failure says nothing about the model, so its Run gets no score yet."""

    reason: RunTerminalReason
    cause: str | None
    report: AgentReport


def ending(
    state: RunState, fault: Exception | None, exit: Exit, report: AgentReport, last_words: str
) -> Ending:
    """The first of these that holds."""
    if exit.obstacle:
        return Ending(
            "agent_failed", exit.obstacle, AgentReport(failure="not_installed", message=exit.obstacle)
        )
    if state.candidates:
        return Ending("finished", None, _without_failure(report))
    if fault:
        return Ending("evaluation_failed", describe(fault), _without_failure(report))
    if exit.passed:
        return Ending("agent_failed", f"the Agent {exit.passed}", _without_failure(report))
    if report.cost_limit_reached:
        return Ending("agent_exited", "the Agent reached its cost limit", report)
    if report.model_failure:
        return Ending("agent_failed", f"{report.model_failure}: {report.message}", report)
    if report.failure:
        return Ending("agent_failed", f"{report.failure}: {report.message}", report)
    if exit.timed_out:
        return Ending("agent_failed", f"the Agent's {state.config.agent_timeout_seconds:g} s ran out", report)
    if exit.status:
        cause = f"the Agent exited with status {exit.status}. {report.message or last_words}".strip()
        if not state.submissions:  # it never got going
            report = dataclasses.replace(report, failure="crashed", message=cause)
        return Ending("agent_failed", cause, report)
    cause = f"the Agent exited without calling finish. {report.message}".strip()
    return Ending("agent_exited" if state.episodes_remaining else "budget_exhausted", cause, report)


def _without_failure(report: AgentReport) -> AgentReport:
    return dataclasses.replace(report, failure=None, model_failure=None, message="")


def describe(fault: Exception) -> str:
    """One line that names the cause, then the traceback of the original exception."""
    trace = "".join(traceback.format_exception(fault.__cause__ or fault))
    return f"{fault}\n{trace[-8000:]}".encode(errors="replace").decode()
