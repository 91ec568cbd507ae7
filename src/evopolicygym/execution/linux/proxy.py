"""The Agent's way to named hosts: an HTTP proxy on loopback. It resolves names, which the Agent cannot."""

import http.client
import socket
import socketserver
import threading
import urllib.request
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from ..hosts import LOOPBACK, Hosts

_CONNECT_SECONDS = 30


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, hosts: Hosts, refused: Callable[[str], None]) -> None:
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.hosts, self.refused = hosts, refused
        self.address = f"127.0.0.1:{self.socket.getsockname()[1]}"

    def variables(self) -> dict[str, str]:
        """What makes programs use this proxy."""
        url = f"http://{self.address}"
        lower = {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1,::1"}
        return lower | {name.upper(): value for name, value in lower.items()}

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Tunnel(socketserver.StreamRequestHandler):
    rbufsize = 0  # what follows the headers belongs to the tunnel
    server: Proxy

    def handle(self) -> None:
        try:
            method, target, version = self.rfile.readline(8192).decode("ascii").split()
            headers = http.client.parse_headers(self.rfile)
            url = urlsplit(f"//{target}" if method == "CONNECT" else target)
            host, port = url.hostname or "", url.port or 80
        except ValueError, http.client.HTTPException:
            return self._answer("400 Bad Request")
        if not self.server.hosts.allow(host, port):
            self.server.refused(f"{host[:255]}:{port}")
            return self._answer("403 The sandbox does not allow this host")
        try:
            remote = _connect(host, port, "https" if method == "CONNECT" else "http")
        except OSError, ValueError, http.client.HTTPException:
            return self._answer("502 Bad Gateway")
        with remote, suppress(OSError):
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                kept = [
                    (k, v) for k, v in headers.items() if not k.lower().startswith(("proxy-", "connection"))
                ]
                path = url._replace(scheme="", netloc="").geturl() or "/"
                lines = [
                    f"{method} {path} {version}",
                    *(f"{k}: {v}" for k, v in kept),
                    "Connection: close",
                    "",
                    "",
                ]
                remote.sendall("\r\n".join(lines).encode("latin-1"))
            threading.Thread(target=_relay, args=(self.connection, remote), daemon=True).start()
            _relay(remote, self.connection)
        return None

    def _answer(self, status: str) -> None:
        with suppress(OSError):
            self.wfile.write(f"HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode())


def _connect(host: str, port: int, scheme: str) -> socket.socket:
    """Connect directly, or through the proxy that the operator's own environment names."""
    connection = http.client.HTTPConnection(host, port, _CONNECT_SECONDS)
    upstream = urllib.request.getproxies().get(scheme)
    if upstream and host not in LOOPBACK and not urllib.request.proxy_bypass(host):
        url = urlsplit(upstream if "://" in upstream else f"//{upstream}")
        login = b64encode(unquote(f"{url.username}:{url.password}").encode()).decode()
        connection = http.client.HTTPConnection(url.hostname or "", url.port, _CONNECT_SECONDS)
        connection.set_tunnel(host, port, {"Proxy-Authorization": f"Basic {login}"} if url.username else {})
    connection.connect()
    remote: socket.socket = connection.sock
    remote.settimeout(None)
    return remote


def _relay(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
