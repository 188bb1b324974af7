"""Runs a command, and prints its seconds and its peak memory in MB. Arguments: DEADLINE COMMAND...

A script of its own, because Linux counts the size of a command's parent towards its peak.
"""

import resource
import signal
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    process = subprocess.Popen(sys.argv[2:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    # `wait` with a timeout would poll, and so round the seconds up.
    signal.signal(signal.SIGALRM, lambda *_: process.kill())
    signal.alarm(int(sys.argv[1]))
    status = process.wait()
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
    print(time.perf_counter() - start, peak)
    sys.exit(status)
