import signal

from hypothesis import HealthCheck, settings

from evopolicygym.execution.linux import syscalls

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would each command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--landlock", type=int, help="Use no more of Landlock than this version has.")


def pytest_configure(config):
    if forced := config.getoption("landlock"):
        version = min(forced, syscalls.landlock_version())
        syscalls.landlock_version = lambda: version
