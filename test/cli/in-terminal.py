"""Runs a command in a pseudo-terminal of 100 by 40, relaying standard input and output."""

import fcntl
import os
import pty
import select
import struct
import sys
import termios

pid, terminal = pty.fork()
if pid == 0:
    fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 100, 0, 0))
    os.execvp(sys.argv[1], sys.argv[1:])

while True:
    source = select.select([0, terminal], [], [])[0][0]
    try:
        data = os.read(source, 65536)
    except OSError:  # Linux reports a closed terminal as an error.
        break
    if not data:
        break
    os.write(terminal if source == 0 else 1, data)

os.close(terminal)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
