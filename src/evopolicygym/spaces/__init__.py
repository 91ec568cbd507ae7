"""The one model of a space, read from the format of docs/gymnasium.md. It needs only the standard library."""

from .model import Array, Discrete, Place, Space, Text, block, near_miss, parse, sample_source

__all__ = ["Array", "Discrete", "Place", "Space", "Text", "block", "near_miss", "parse", "sample_source"]
