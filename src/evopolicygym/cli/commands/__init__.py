"""One module for each command, holding a click command named `command`.

`--help` imports them all, so each imports the SDK inside its function.
"""
