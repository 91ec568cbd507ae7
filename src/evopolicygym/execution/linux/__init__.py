"""The one sandbox, for Policies and Agents: Landlock for files and signals, seccomp for the rest.

It needs no root, no helper program and no namespaces. `docs/security.md` has the threat model.
"""
