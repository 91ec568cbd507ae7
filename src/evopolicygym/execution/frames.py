"""Messages on the pipes between the Host and a Policy process: a signed length, then that many bytes.

The Policy process says that it is confined with an empty message, gets its task, and then answers
each observation with an Action. A negative length marks a failure: `[code, detail]`.
"""

import os
import struct

HEADER = struct.Struct("<i")


def send(pipe: int, message: bytes, *, failure: bool = False) -> None:
    frame = HEADER.pack(-len(message) if failure else len(message)) + message
    sent = os.write(pipe, frame)
    while sent < len(frame):  # only after a signal
        sent += os.write(pipe, frame[sent:])
