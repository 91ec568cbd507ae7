"""Messages on the pipes between the Host and a Policy process: a signed length, then that many bytes.

The Policy process says that it is confined with an empty message, gets its task, and then answers
each observation with an Action. A negative length marks a failure: `[code, detail]`.
"""

import os
import struct

HEADER = struct.Struct("<i")


def send(pipe: int, message: bytes, *, failure: bool = False) -> None:
    size = len(message)
    header = HEADER.pack(-size if failure else size)
    # Joining is quicker than a vector write, until the copy itself counts.
    sent = os.write(pipe, header + message) if size < 4096 else os.writev(pipe, (header, message))
    while sent < size + 4:  # only after a signal
        sent += os.write(pipe, (header + message)[sent:])
