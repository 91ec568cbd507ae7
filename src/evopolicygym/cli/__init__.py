"""The operator's command line: thin commands over the SDK."""
