"""Any web page as an environment. It needs the `web` extra, and Chromium on `PATH`."""

from .environment import WebPage
from .site import Site
from .visit import Visit

__all__ = ["Site", "Visit", "WebPage"]
