"""An Experiment's one secret. It lies in one file, which each Run's process reads for itself."""

import secrets

from .._base.digests import derive_seed, digest
from .._base.files import replace_file, sync
from ..errors import ConfigError, RecordError
from ..record.experiment import Folder, read


def stored_secret(folder: Folder, given: int | None = None) -> int | None:
    secret = read(folder.seed, int)
    if secret is None and folder.manifest.exists() and given is None:
        raise RecordError(f"{folder.seed} is missing; without it, new Runs would meet other Episodes")
    if secret is not None and not 0 <= secret < 2**64:
        raise RecordError(f"{folder.seed} is damaged: it must hold a number from 0 to 2**64 - 1")
    if None not in (secret, given) and secret != given:
        raise ConfigError(f"the Experiment in {folder.path} began with another seed; choose a new folder")
    return given if secret is None else secret


def keep_secret(folder: Folder, given: int | None) -> None:
    if not folder.seed.exists():
        replace_file(folder.seed, b"%d\n" % (secrets.randbits(64) if given is None else given))
    folder.seed.chmod(0o600)
    sync(folder.seed)
    sync(folder.path)


def run_seed(secret: int, benchmark: str, repeat: int) -> int:
    """The same for every Agent. One Run's seed, which its record holds, leads to no other."""
    label = int(digest("experiment-benchmark/v1", [benchmark.encode()])[-16:], 16)
    return derive_seed("experiment-run/v1", secret, label, repeat)


def private_number(seed: int, option: str) -> int:
    """Such as a World's task: all Agents meet the same in a repeat. It has 63 bits, as TOML's integers do."""
    return derive_seed(f"experiment-option/v1/{option}", seed) >> 1
