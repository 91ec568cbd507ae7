"""Policy processes: a warm template forks a fresh one for each Episode."""
