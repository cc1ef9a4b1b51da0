"""A link on loopback between a browser and a server, which a test can delay, stall and cut."""

import queue
import re
import socket
import threading
import time
from contextlib import suppress


def _start(target, *arguments):
    threading.Thread(target=target, args=arguments, daemon=True).start()


class BadLink:
    """`posts` holds what the page has tried to say, without the client and the ticket."""

    def __init__(self, server_port):
        self.server_port, self.delay_s, self.posts = server_port, 0.0, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._flowing, self._cut, self._sockets = threading.Event(), False, []
        self.restore()
        _start(self._accept)

    def stall(self):
        """Bytes wait, and arrive after `restore` even if their sender has given up."""
        self._flowing.clear()

    def cut(self):
        self._cut = True
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def restore(self):
        self._cut = False
        self._flowing.set()

    def close(self):
        self._sockets.append(self._listener)
        self.cut()
        self._flowing.set()
        for connection in self._sockets:
            connection.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                browser = self._listener.accept()[0]
                if self._cut:
                    browser.close()
                    continue
                server = socket.create_connection(("127.0.0.1", self.server_port))
                self._sockets += [browser, server]
                for source, sink in ((browser, server), (server, browser)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    on_the_way = queue.Queue()
                    _start(self._take, source, on_the_way)
                    _start(self._deliver, on_the_way, sink)

    def _take(self, source, on_the_way):
        with suppress(OSError):
            while data := source.recv(65536):
                if post := re.search(rb"(?:^|\r\n)\d+ ([a-z]+[-\d ]*) \d+$", data):
                    self.posts.append(post[1].decode())
                readdressed = data.replace(b"127.0.0.1:%d" % self.port, b"127.0.0.1:%d" % self.server_port)
                on_the_way.put((time.monotonic() + self.delay_s, readdressed))
        on_the_way.put(None)

    def _deliver(self, on_the_way, sink):
        with suppress(OSError):
            for due, data in iter(on_the_way.get, None):
                time.sleep(max(due - time.monotonic(), 0))
                self._flowing.wait()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
