"""The Agent's process: started, confined, logged and ended by a warden process of its own.

The warden outlives a killed Host just long enough to end the Agent and all that it started.
"""
