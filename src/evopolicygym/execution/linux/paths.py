"""Which files a confined process gets.

Landlock can only grant, so a folder that holds a secret is granted in parts.
"""

import importlib.metadata
import importlib.util
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from ...errors import ConfigError
from .syscalls import LIST, READ, WRITE

Grant = tuple[str, int]

_LIBRARIES = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64"]
_RUNTIME_FILES = ["/etc/ld.so.cache", "/dev/urandom", "/dev/random", "/dev/zero", "/sys/devices/system/cpu"]
_SETTINGS = """
    passwd group nsswitch.conf hosts host.conf gai.conf services protocols localtime timezone os-release
    profile bash.bashrc inputrc terminfo fonts mime.types magic ld.so.conf* python3* perl
    ssl/certs ssl/cert.pem ssl/openssl.cnf pki/tls/certs pki/tls/openssl.cnf pki/ca-trust
    ca-certificates crypto-policies
""".split()  # noqa: SIM905
# Not all of /proc: any process can read any other's command line there, which may hold a seed.
_MACHINE_FACTS = [
    *(
        f"/proc/{name}"
        for name in ("cpuinfo", "meminfo", "stat", "loadavg", "uptime", "version", "filesystems", "sys/vm")
    ),
    "/sys/fs/cgroup",
    "/sys/kernel/mm",
]


@cache
def package_paths(name: str) -> tuple[Path, ...]:
    """The entries of site-packages that make up an importable package: its code and bundled libraries."""
    spec = importlib.util.find_spec(name) if name.isidentifier() else None
    if spec is None or not (places := spec.submodule_search_locations or [spec.origin or ""]):
        raise ConfigError(f"cannot allow {name!r}: no installed package has that import name")
    code = Path(next(iter(places)))
    if name == "evopolicygym":
        return (code,)
    # The search for a package's distribution is slow, and most are named after the package.
    named_alike = any(code.parent.glob(f"{name}-*.dist-info"))
    distributions = [name] if named_alike else importlib.metadata.packages_distributions().get(name, [])
    patterns = [
        f"{dist.replace('-', '_')}{end}" for dist in distributions for end in (".libs", "-*.dist-info")
    ]
    return (code, *(path for pattern in patterns for path in code.parent.glob(pattern)))


def link_packages(folder: Path, packages: Iterable[str]) -> None:
    """Make `folder` a site-packages that holds only these."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in {path for name in packages for path in package_paths(name)}:
        (folder / path.name).symlink_to(path)


def python_grants(packages: Iterable[str], hidden: Iterable[Path] = ()) -> list[Grant]:
    """This Python, the libraries that it loads, and of all installed packages only these."""
    standard = [Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix, "lib")]
    # A Python that was moved may load its own library from anywhere.
    standard += map(
        Path, set(re.findall(r" (/.*/libpython.*)", Path("/proc/self/maps").read_text(errors="replace")))
    )
    code = [path for name in packages for path in package_paths(name)]
    return [
        *readable([*standard, *map(Path, _LIBRARIES + _RUNTIME_FILES), *code], hidden),
        (str(standard[0]), LIST),
        ("/dev/null", WRITE),
    ]


def readable(paths: Iterable[Path], hidden: Iterable[Path] = ()) -> Iterator[Grant]:
    """Grant reading of `paths`, less what is `hidden` and every site-packages that lies inside them."""
    holes = {*_package_folders(), *(path.resolve() for path in hidden)}
    around_holes = {str(parent) for hole in holes for parent in hole.parents}
    names = set(map(str, holes))

    def parts(path: str) -> Iterator[Grant]:
        if path not in around_holes:
            yield path, READ
        elif os.access(path, os.R_OK):
            with os.scandir(path) as entries:
                # A link gives access to nothing: its target is granted, or not, by itself.
                inside = [
                    entry.path for entry in entries if not entry.is_symlink() and entry.path not in names
                ]
            for entry in inside:
                yield from parts(entry)

    for path in dict.fromkeys(map(os.path.realpath, paths)):
        yield from parts(path)


@cache
def _package_folders() -> frozenset[Path]:
    """Where simulators may be installed, for this Python or any other of the system."""
    libraries = {Path(sys.base_prefix, "lib"), *map(Path, _LIBRARIES)}
    found = [folder for library in libraries for folder in library.glob("py*/*-packages")]
    return frozenset(folder.resolve() for folder in (*found, *map(Path, site.getsitepackages())))


def tool_grants(hidden: Iterable[Path]) -> list[Grant]:
    """What shell tools need. Of /etc, which holds keys and passwords, only these entries."""
    tools = [
        Path(root, folder)
        for root in ("/", "/usr", "/usr/local")
        for folder in ("bin", "sbin", "libexec", "share", "include")
    ]
    settings = [path for pattern in _SETTINGS for path in Path("/etc").glob(pattern)]
    return list(readable([*tools, *settings, *map(Path, _MACHINE_FACTS)], hidden))


def own_interpreter_grants() -> list[Grant]:
    """Let `sys.executable` start and find the granted packages. Of the others it sees only names."""
    files = readable([Path(sys.executable), Path(sys.prefix, "pyvenv.cfg")])
    return [*files, *((folder, LIST) for folder in site.getsitepackages())]
