"""One adapter for each coding tool, and what they share."""
