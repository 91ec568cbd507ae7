"""The built-in Agent's program. It runs in the Agent's sandbox, with only NumPy and the public Session."""
