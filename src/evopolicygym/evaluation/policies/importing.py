"""Imports a Program's policy.py. Templates import this, so it stays small."""

import importlib.util
import marshal
import sys
from types import ModuleType


class PolicyModule:
    """The empty module, made once in the template.

    Finding and checking the file anew would be a fifth of a short Episode, for the memory that it touches.
    """

    def __init__(self, folder: str) -> None:
        self.folder = folder
        spec = importlib.util.spec_from_file_location("policy", f"{folder}/policy.py")
        assert spec
        self._module = importlib.util.module_from_spec(spec)

    def run(self, code: bytes | None, own_modules: list[str]) -> ModuleType:
        """`code` is the compiled file. Without it, Python looks for the module as it always does."""
        for name in own_modules:
            sys.modules.pop(name, None)  # the Program's own modules win, as they would beside a script
        sys.path.insert(0, self.folder)
        if code is None:
            return __import__("policy")
        sys.modules["policy"] = self._module
        exec(marshal.loads(code), vars(self._module))
        return sys.modules["policy"]
