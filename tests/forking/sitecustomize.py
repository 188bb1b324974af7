"""Has a server beside this file run a rehearsal's program or plugin, and waits in its place.

Python runs this file as it starts, so it imports only what costs nothing.
"""

import marshal
import os
import sys

_FOLDER = __file__.removesuffix("sitecustomize.py")
_ENTRIES = (
    "/language_host/host.py",
    "/language_host/program.py",
    "gpustack.plugin",
    "gpustack.sandbox.gcp_plugin",
)


def _is_served():
    """Another Python or another path would import other code, such as an earlier release."""
    with open(f"{_FOLDER}serves", "rb") as file:  # noqa: PTH123
        return file.read() == os.fsencode(f"{sys.executable} {os.environ['PYTHONPATH']}")


def _hand_over(argv):
    import _signal
    import _socket

    server = _socket.socket(_socket.AF_UNIX)
    # Forks inherit a hash seed. With two servers, the order of a set still differs between runs.
    server.connect(_FOLDER + str(os.urandom(1)[0] % 2))
    streams = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2))
    request = marshal.dumps((argv, os.getcwdb(), dict(os.environ)))  # noqa: PTH109
    server.sendmsg([len(request).to_bytes(8)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    server.sendall(request)

    def pass_on(number, _):
        try:
            server.send(bytes([number]))
        except ConnectionError:
            return  # The fork has just ended, and its status waits to be read.

    for number in (_signal.SIGINT, _signal.SIGTERM):
        _signal.signal(number, pass_on)
    os._exit(server.recv(1)[0])


_argv = [word for word in sys.orig_argv[1:3] if word not in ("-P", "-u", "-m")] + sys.orig_argv[3:]
if _argv and _argv[0].endswith(_ENTRIES) and _is_served() and "NO_FORKS" not in os.environ:
    try:
        _hand_over(_argv)
    except Exception as error:
        # Python would carry on, and run the program a second time.
        os.write(2, f"cannot fork: {error!r}\n".encode())
        os._exit(1)
