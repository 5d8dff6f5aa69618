"""A command on a pseudo-terminal, and the screen that it draws."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time

import pyte


class Terminal:
    def __init__(self, command, stdin=None, env=None, size=(120, 40), cwd=None):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self.output = b""
        self.process = subprocess.Popen(
            command,
            stdin=slave if stdin is None else stdin,
            stdout=slave,
            stderr=slave,
            cwd=cwd,
            env=os.environ | {"TERM": "xterm-256color"} | (env or {}),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    @property
    def text(self):
        return "\n".join(self.screen.display)

    def send(self, keys):
        os.write(self._master, keys.encode())

    def read(self, seconds):
        """What the command writes next, without drawing it."""
        try:
            return os.read(self._master, 1 << 16) if select.select([self._master], [], [], seconds)[0] else b""
        except OSError:  # it has ended
            return b""

    def wait_for(self, wanted, seconds=60):
        self.wait_until(lambda: wanted in self.text, wanted, seconds)

    def wait_until(self, has_appeared, wanted, seconds=60):
        deadline = time.monotonic() + seconds
        while not has_appeared():
            assert time.monotonic() < deadline, f"{wanted!r} never appeared in:\n{self.text}"
            self.draw(self.read(0.05))

    def wait_for_exit(self, seconds=60):
        deadline = time.monotonic() + seconds
        while (data := self.read(0.05)) or self.process.poll() is None:
            assert time.monotonic() < deadline, f"still running:\n{self.text}"
            self.draw(data)
        return self.process.returncode

    def draw(self, data):
        self.output += data
        self._stream.feed(data)
