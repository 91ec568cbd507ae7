"""Which files a confined process gets.

Landlock can only grant, so a folder that holds a secret is granted in parts.
"""

import os
import re
import site
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from .libraries import needed_libraries
from .syscalls import LIST, READ, WRITE

type Rule = tuple[str, int]
"""A path, and Landlock's rights on it."""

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


def python_roots(packages: Iterable[Path]) -> list[Path]:
    """This Python, the libraries that it loads, and of all installed packages only these."""
    own = [Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix, "lib"), *_loaded_libpython()]
    return [*own, *map(Path, _LIBRARIES + _RUNTIME_FILES), *packages]


@cache
def _loaded_libpython() -> set[Path]:
    """A Python that was moved may load its own library from anywhere."""
    maps = Path("/proc/self/maps").read_text(errors="replace")
    return set(map(Path, re.findall(r" (/.*/libpython.*)", maps)))


def python_rules(packages: Collection[Path], hidden: Iterable[Path] = ()) -> list[Rule]:
    return [
        *readable([*python_roots(packages), *_libraries_elsewhere(packages)], hidden),
        (sysconfig.get_path("stdlib"), LIST),
        ("/dev/null", WRITE),
    ]


def _libraries_elsewhere(packages: Iterable[Path]) -> list[Path]:
    """One among the installed packages comes with its package, or not at all."""
    extensions = [Path(entry) for entry in sys.path if entry.endswith("lib-dynload")]
    roots = [Path(sys.executable).resolve(), *extensions, *packages]
    search_path = os.environ.get("LD_LIBRARY_PATH", "")
    needed = {library for root in roots for library in needed_libraries(root, search_path)}
    return [library for library in needed if _package_folders().isdisjoint(library.parents)]


def readable(paths: Iterable[Path], hidden: Iterable[Path] = ()) -> Iterator[Rule]:
    """Grant reading of `paths`, less what is `hidden` and every site-packages that lies inside them."""
    holes = {*_package_folders(), *(path.resolve() for path in hidden)}
    around_holes = {str(parent) for hole in holes for parent in hole.parents}
    names = set(map(str, holes))

    def parts(path: str) -> Iterator[Rule]:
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


@cache
def tool_roots() -> list[Path]:
    """What shell tools need. Of /etc, which holds keys and passwords, only these entries."""
    tools = [
        Path(root, folder)
        for root in ("/", "/usr", "/usr/local")
        for folder in ("bin", "sbin", "libexec", "share", "include")
    ]
    settings = [path for pattern in _SETTINGS for path in Path("/etc").glob(pattern)]
    return [*tools, *settings, *map(Path, _MACHINE_FACTS)]


def own_interpreter_rules() -> list[Rule]:
    """Let `sys.executable` start and find the granted packages. Of the others it sees only names."""
    files = readable([Path(sys.executable), Path(sys.prefix, "pyvenv.cfg")])
    return [*files, *((folder, LIST) for folder in site.getsitepackages())]


def named_rules(named: Collection[str], hidden: Iterable[Path]) -> list[Rule]:
    """Read `named`. Of another Python's library, imports may list all, but not open its packages."""
    libraries = [Path(path) for path in named if os.path.isfile(os.path.join(path, "os.py"))]
    hidden = [*hidden, *(library / "site-packages" for library in libraries)]
    return [*((str(library), LIST) for library in libraries), *readable(map(Path, named), hidden)]
