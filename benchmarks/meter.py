"""Runs a command, and prints its seconds, CPU seconds and peak megabytes. Its own output goes to standard error.

A child's peak starts from its parent's size, so the parent has to be as small as this.
"""

import os
import sys
import time

if __name__ == "__main__":
    began = time.monotonic()
    child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
    _, status, usage = os.wait4(child, 0)
    print(time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
    sys.exit(status != 0)
