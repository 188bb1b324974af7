"""Imports the SDKs once, and forks a process for each request of `sitecustomize.py`.

Its argument is the descriptor of a listening socket. It ends when its standard input closes.
"""

import contextlib
import gc
import importlib
import marshal
import multiprocessing
import multiprocessing.connection
import os
import pkgutil
import runpy
import signal
import socket
import sys
import tempfile

import pydantic

import gpustack
from gpustack import platforms, plugin, software

_IMPORTED_LATE = (
    "gpustack.sandbox.gcp_plugin",
    "grpc._channel",
    "grpc._server",
    "grpc._simple_stubs",
    "pulumi_gcp.gkeonprem",
    "pulumi_kubernetes.meta.v1.Status",
    "pulumi_kubernetes.meta.v1.StatusPatch",
    "pulumi_kubernetes.meta.v1.outputs",
)


def _complete(model):
    for each in model.__subclasses__():
        if each.__module__.startswith("gpustack."):
            each.model_rebuild(raise_errors=False)
        _complete(each)


def _import_everything():
    for name in gpustack.__all__:
        getattr(gpustack, name)
    for name in _IMPORTED_LATE:
        dir(importlib.import_module(name))  # The SDKs load a module only when it is looked at.
    for package in (platforms, software):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    list(plugin._Resources().values())
    _complete(pydantic.BaseModel)
    gc.freeze()


def _run(request, streams):
    argv, folder, environment = marshal.loads(request)
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    gc.enable()
    sys.argv = argv
    run = runpy.run_path if os.sep in argv[0] else runpy.run_module
    run(argv[0], run_name="__main__")


def _fork(client):
    size, streams, _, _ = socket.recv_fds(client, 8, 3)
    request = client.recv(int.from_bytes(size), socket.MSG_WAITALL)
    process = multiprocessing.get_context("fork").Process(target=_run, args=(request, streams))
    process.start()
    for stream in streams:
        os.close(stream)
    return process


def _end(client, process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.join()
    with client, contextlib.suppress(ConnectionError):
        client.send(bytes([process.exitcode if process.exitcode >= 0 else 128 - process.exitcode]))
    process.close()


def serve(listener):
    running = {}
    while True:
        exits = [process.sentinel for process in running.values()]
        ready = multiprocessing.connection.wait([sys.stdin, listener, *running, *exits])
        for client, process in list(running.items()):
            if client in ready and (number := client.recv(1)):
                os.kill(process.pid, number[0])
            elif {sys.stdin, client, process.sentinel} & set(ready):
                _end(client, running.pop(client))
        if sys.stdin in ready:
            return
        if listener in ready:
            client, _ = listener.accept()
            running[client] = _fork(client)


if __name__ == "__main__":
    gc.disable()
    _import_everything()
    serve(socket.socket(fileno=int(sys.argv[1])))
