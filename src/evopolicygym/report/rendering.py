"""The templates, and the one gate through which text enters them."""

import base64
import hashlib
import re
import textwrap
from typing import Any
from urllib.parse import quote

from .._base.text import one_line, plain
from .._base.version import __version__
from ..analysis import markup, wording
from ..analysis.privacy import Scrubber
from .charts import Forest, Plot
from .choice import ranges, submission_number
from .excerpts import clipped
from .looks import COLOURS, SHAPES

_UNQUOTED = " !$()*+,/:;=@[]{}|\\^`"  # these need no escape in a data URL or in an attribute


def file_stem(label: str) -> str:
    return re.sub(r"[^\w-]+", "-", label, flags=re.ASCII).strip("-")[:80].rstrip("-") or "unnamed"


class Renderer:
    def __init__(self, scrub: Scrubber) -> None:
        import jinja2
        from markupsafe import Markup

        def public(value: Any) -> Any:
            """All text passes here on its way into the page, and is then escaped."""
            return plain(scrub(value.replace("\r\n", "\n"))) if type(value) is str else value

        self._templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            autoescape=True,
            finalize=public,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.globals |= {"COLOURS": COLOURS, "SHAPES": SHAPES, "version": __version__}
        phrases = (wording.number, wording.signed, wording.interval, wording.counted, wording.words)
        helpers = (*phrases, wording.dollars, ranges, submission_number, clipped, file_stem, one_line)
        self._templates.filters |= {helper.__name__: helper for helper in helpers}
        self._templates.filters |= {
            "base64": lambda content: Markup(base64.b64encode(content).decode()),
            "sha256": lambda text: hashlib.sha256(text.encode()).digest(),
            "quoted": lambda text: Markup(quote(scrub(text), _UNQUOTED)),  # to copy or save, exactly
            "wrapped": lambda text, width: textwrap.wrap(scrub(text), width),
            "markdown": markup.markdown,
            "latex": _latex,
            "svg": self.svg,
        }

    def render(self, template: str, /, **values: Any) -> str:
        return self._templates.get_template(template).render(values)

    def svg(self, chart: Forest | Plot) -> str:
        """A file that needs nothing else, with its title and legend."""
        return self.render("plot.svg" if isinstance(chart, Plot) else "forest.svg", chart=chart)


def _latex(table: markup.Table, notes: list[str]) -> str:
    label = file_stem(table.caption.partition(".")[0]).lower()
    return f"{markup.LATEX_HEAD}\n{markup.latex(table, label, notes)}\n"
