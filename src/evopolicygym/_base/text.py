"""Untrusted text on its way to a terminal or a spreadsheet."""


def plain(text: str) -> str:
    """Show control characters as escapes, so that an Agent or a Policy cannot drive the terminal."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    return plain(" ".join(text.split()))


def not_a_formula(text: str) -> str:
    """A cell that a spreadsheet shows as text."""
    line = one_line(text)
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def last_lines(text: str, most: int) -> str:
    """At most this many characters. No line is cut, unless the last one alone is too long."""
    if len(text) <= most:
        return text
    return text[-most - 1 :].partition("\n")[2] or text[-most:]
