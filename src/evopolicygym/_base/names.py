"""Names as people type them."""

import re
from collections.abc import Iterable


def only_match(name: str, known: Iterable[str]) -> str | None:
    """The one known name that differs only in case and separators, or in a version that was left out."""
    wanted = _letters(name)
    matches = {
        other for other in known if wanted in (_letters(other), _letters(re.sub(r"-v\d+$", "", other)))
    }
    return matches.pop() if len(matches) == 1 else None


def _letters(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).casefold()
