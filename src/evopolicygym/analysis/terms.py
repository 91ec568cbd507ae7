"""What a score depends on, as named text that can be compared and shown. It never holds a seed."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from ..record import RunConfig
from ..record.events import Confined, StoredBenchmark
from ..record.experiment import Terms
from ..record.state import RunState

_MEASURES = ("references", "curve")  # these add figures, and change no score
_NO_EFFECT = ("seed", "workers", "bulk_feedback_retention_bytes", "blind")
GRANTS = ("paths", "writable_paths", "hosts")  # these reach only the Agent, and differ between Agents
_PLUMBING = ("executable", "variables", "inherited_environment")
_LONGEST = 40


def as_terms(values: Mapping[str, Any], prefix: str = "") -> Terms:
    return {
        prefix + name: value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)
        for name, value in values.items()
    }


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def short(digest: str) -> str:
    return digest.removeprefix("sha256:")[:12]


def limit_terms(config: RunConfig) -> Terms:
    limits = {name: value for name, value in dataclasses.asdict(config).items() if name not in _NO_EFFECT}
    validation, assessment = limits.pop("validation") or {}, limits.pop("assessment") or {}
    for name in _MEASURES:
        assessment.pop(name, None)
    counts = {
        "budget": limits.pop("episode_budget"),
        "validation": validation.pop("episodes_per_candidate", 0),
        "assessment": assessment.pop("episodes", 0),
    }
    return (
        as_terms(counts | limits) | as_terms(validation, "validation ") | as_terms(assessment, "assessment ")
    )


def blind_terms(config: RunConfig) -> Terms:
    """The Agent's term, not the contest's: a blind Run stands beside its twin."""
    return {"blind": "true"} if config.blind else {}


def benchmark_terms(spec: StoredBenchmark) -> Terms:
    whole = fingerprint(msgspec.json.encode(spec.essentials(), order="sorted"))
    named = {"Benchmark": spec.id, "max_episode_steps": spec.max_episode_steps}
    return as_terms(spec.environment_parameters, "option ") | as_terms(named) | {"spec": whole}


def sandbox_terms(execution: Confined) -> Terms:
    if execution.sandbox is None:
        return {"sandbox": "none"}
    apart = (*GRANTS, "waive", *execution.defaults)
    shared = {name: value for name, value in execution.sandbox.items() if name not in apart}
    return as_terms({"sandbox": "+".join(execution.enforced)} | shared)


def contest_terms(state: RunState) -> Terms:
    """What must be equal for two Agents to have faced the same task."""
    started = state.started
    sandboxes = [sandbox_terms(execution) for execution in state.executions]  # a resume may bring another
    return {
        **limit_terms(state.config),
        **{
            name: ", then ".join(dict.fromkeys(terms.get(name, "none") for terms in sandboxes))
            for name in {name: None for terms in sandboxes for name in terms}
        },
        **benchmark_terms(started.benchmark),
        "initial Program": short(started.initial_program.digest),
    }


def current_terms(stored: Terms, state: RunState) -> Terms:
    """The terms that were stored beside a Run, as today's version would write them."""
    execution = state.started.execution
    kept = {name: value for name, value in stored.items() if name not in execution.defaults}
    return kept | limit_terms(state.config) | benchmark_terms(state.started.benchmark)


def option_terms(options: Mapping[str, Any]) -> Terms:
    """An adapter's options, less those that only say where its tool and its login are."""
    return as_terms({name: value for name, value in options.items() if name not in _PLUMBING})


def agent_terms(state: RunState) -> Terms:
    started, origin = state.started, state.started.origin
    terms = {"name": origin.agent or "command"} if origin.agent or origin.command else {}
    terms |= option_terms(origin.agent_options) | blind_terms(state.config)
    if state.driven:
        terms["caller"] = "not confined"
    if state.attempts:
        last = state.attempts[-1].started
        terms |= last.identity
        if (
            not origin.agent and "model" not in terms and last.command
        ):  # nothing but its command says what this Agent is
            terms["command"] = origin.command or " ".join(last.command)
    sandbox = state.executions[-1].sandbox or {}
    return {
        **terms,
        **{f"skill {name}": short(skill.digest) for name, skill in started.skills.items()},
        **as_terms({name: sandbox[name] for name in GRANTS if sandbox.get(name)}),
    }


def differing(variants: Sequence[Terms]) -> list[str]:
    names = dict.fromkeys(name for terms in variants for name in terms)
    return [name for name in names if len({terms.get(name) for terms in variants}) > 1]


def telling_apart(variants: Sequence[Terms]) -> list[str]:
    """For each of these distinct variants, a few words that fit no other."""

    def kinds(names: Sequence[str]) -> int:
        return len({tuple(terms.get(name) for name in names) for terms in variants})

    chosen: list[str] = []
    for name in differing(variants):
        if kinds([*chosen, name]) > kinds(chosen):
            chosen.append(name)
    return [
        ", ".join(f"{name} {_brief(terms[name])}" if name in terms else f"no {name}" for name in chosen)
        for terms in variants
    ]


def _brief(value: str) -> str:
    return value if len(value) <= _LONGEST else f"{fingerprint(value.encode())[:6]}...{value[-24:]}"


def changes(was: Terms, now: Terms) -> list[str]:
    names = differing([was, now])
    if len(names) > 1:  # the digest of the whole spec adds nothing to a named change
        names = [name for name in names if name != "spec"]
    return [
        f"{name} was {_brief(was.get(name, 'not set'))} and is {_brief(now.get(name, 'not set'))}"
        for name in names
    ]
