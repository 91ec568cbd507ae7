"""Untrusted text on its way to a terminal."""


def plain(text: str) -> str:
    """Show control characters as escapes, so that an Agent or a Policy cannot drive the terminal."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)
