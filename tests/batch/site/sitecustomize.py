"""Loaded by every Python process that the tests start: refuses and records any distant host."""

import os
import sys

LOOPBACK = ("127.0.0.1", "::1", "localhost", b"127.0.0.1", b"localhost", None)


def watch(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in LOOPBACK:
        with open(os.environ["DISTANT_HOSTS_LOG"], "a") as log:  # noqa: PTH123
            log.write(f"{host}\n")
        raise OSError("the tests stay on loopback")


sys.addaudithook(watch)
