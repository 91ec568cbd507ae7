"""The network that imitates good play."""
