"""Answers the engine's language protocol: runs programs and plugins, each in a child process."""

import concurrent.futures
import contextlib
import importlib.util
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import types
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import grpc
from google.protobuf import empty_pb2

if __name__ == "__main__" and (_sdk := importlib.util.find_spec("pulumi")) and _sdk.origin:
    # Importing the SDK takes most of a second. Empty packages lead straight to its messages.
    for _name in ("pulumi", "pulumi.runtime", "pulumi.runtime.proto"):
        sys.modules[_name] = types.ModuleType(_name)
        sys.modules[_name].__path__ = [
            str(Path(_sdk.origin).parents[1].joinpath(*_name.split(".")))
        ]

from pulumi.runtime.proto import language_pb2, language_pb2_grpc, plugin_pb2

_ALREADY_REPORTED = 32  # The exit status of a program that has shown its own error.
_MESSAGE_LIMIT = 400 * 1024 * 1024
_GRACE = 5


class OptionsError(Exception):
    """The project's runtime options name no usable Python."""


class Host(language_pb2_grpc.LanguageRuntimeServicer):
    def __init__(self, engine: str) -> None:
        self._engine = engine
        self._children: set[subprocess.Popen[bytes]] = set()

    def GetPluginInfo(
        self, request: empty_pb2.Empty, context: grpc.ServicerContext
    ) -> plugin_pb2.PluginInfo:
        return plugin_pb2.PluginInfo()

    def GetRequiredPackages(
        self, request: language_pb2.GetRequiredPackagesRequest, context: grpc.ServicerContext
    ) -> language_pb2.GetRequiredPackagesResponse:
        # The sandbox installs its plugins itself.
        return language_pb2.GetRequiredPackagesResponse()

    def About(
        self, request: language_pb2.AboutRequest, context: grpc.ServicerContext
    ) -> language_pb2.AboutResponse:
        try:
            python, env = _interpreter(request.info)
            banner = subprocess.check_output([python, "--version"], env=env, text=True, timeout=30)
        except (OptionsError, OSError, subprocess.SubprocessError) as error:
            context.abort(grpc.StatusCode.UNKNOWN, str(error))
        return language_pb2.AboutResponse(executable=python, version=banner.split()[-1])

    def Run(
        self, request: language_pb2.RunRequest, context: grpc.ServicerContext
    ) -> language_pb2.RunResponse:
        settings = {
            "monitor": request.monitor_address,
            "engine": self._engine,
            "project": request.project,
            "stack": request.stack,
            "parallel": request.parallel,
            "dry_run": request.dryRun,
            "organization": request.organization,
            "root_directory": request.info.root_directory,
        }
        try:
            python, env = _interpreter(request.info)
            # As with the real host, so that the system's limit on one variable applies.
            env["PULUMI_CONFIG"] = _json(dict(request.config))
            env["PULUMI_CONFIG_SECRET_KEYS"] = _json(list(request.configSecretKeys))
            script = str(Path(__file__).with_name("program.py"))
            command = [python, "-u", script, _json(settings), request.info.entry_point]
            with self._child(
                context, [*command, *request.args], cwd=request.info.program_directory, env=env
            ) as child:
                status = child.wait()
        except OptionsError as error:
            return language_pb2.RunResponse(error=str(error))
        except OSError as error:
            return language_pb2.RunResponse(
                error=f"cannot start the program: {str(error.strerror).lower()}"
            )
        if status == _ALREADY_REPORTED:
            return language_pb2.RunResponse(bail=True)
        if status:
            return language_pb2.RunResponse(
                error=f"Program exited with non-zero exit code: {status}"
            )
        return language_pb2.RunResponse()

    def RunPlugin(
        self, request: language_pb2.RunPluginRequest, context: grpc.ServicerContext
    ) -> Iterator[language_pb2.RunPluginResponse]:
        try:
            python, env = _interpreter(request.info, default_virtualenv="venv")
            env.update(entry.partition("=")[::2] for entry in request.env)
            with self._child(
                context,
                [python, request.info.program_directory, *request.args],
                cwd=request.pwd or None,
                env=env,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            ) as child:
                yield from _output(child)
                yield language_pb2.RunPluginResponse(exitcode=child.wait())
        except (OptionsError, OSError) as error:
            context.abort(grpc.StatusCode.UNKNOWN, str(error))

    def Cancel(self, request: empty_pb2.Empty, context: grpc.ServicerContext) -> empty_pb2.Empty:
        for child in list(self._children):
            # Plugins get a Cancel of their own, and must live to report partial state.
            if child.stdout is None:
                child.send_signal(signal.SIGINT)
        return empty_pb2.Empty()

    def close(self) -> None:
        for child in list(self._children):
            _end(child)

    @contextlib.contextmanager
    def _child(
        self, context: grpc.ServicerContext, command: list[str], **options: Any
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Starts a process that ends, at the latest, with the engine's call."""
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, **options)
        self._children.add(child)
        try:
            if not context.add_callback(threading.Thread(target=_end, args=(child,)).start):
                _end(child)
            yield child
        finally:
            _end(child)
            self._children.discard(child)


def _interpreter(
    info: language_pb2.ProgramInfo, default_virtualenv: str = ""
) -> tuple[str, dict[str, str]]:
    """The Python that the runtime options choose, and its environment."""
    options = {name: value.string_value for name, value in info.options.fields.items()}
    if (toolchain := options.get("toolchain", "pip")) != "pip":
        raise OptionsError(f"the sandbox cannot use the toolchain {toolchain!r}; set it to pip")
    env = dict(os.environ)
    if not (virtualenv := options.get("virtualenv") or default_virtualenv):
        name = env.get("PULUMI_PYTHON_CMD", "python3")
        if not (python := shutil.which(name)):
            raise OptionsError(f"cannot find {name} on PATH; set the runtime option virtualenv")
        return python, env
    folder = Path(os.path.normpath(Path(info.root_directory, virtualenv)))
    if not ((folder / "pyvenv.cfg").is_file() and (folder / "bin/python").is_file()):
        raise OptionsError(
            f"the runtime option virtualenv is {virtualenv!r}, but {folder} is no virtual "
            "environment; create it or correct the option"
        )
    env.pop("PYTHONHOME", None)
    env["VIRTUAL_ENV"] = str(folder)
    env["PATH"] = os.pathsep.join([str(folder / "bin"), *os.get_exec_path()])
    return str(folder / "bin/python"), env


def _json(value: object) -> str:
    """As Go writes it, since the escapes count towards the limit."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.translate({ord(each): f"\\u{ord(each):04x}" for each in "<>&"})


def _output(child: subprocess.Popen[bytes]) -> Iterator[language_pb2.RunPluginResponse]:
    chunks: queue.SimpleQueue[language_pb2.RunPluginResponse | None] = queue.SimpleQueue()

    def forward(name: str, pipe: IO[bytes]) -> None:
        with pipe:
            while data := os.read(pipe.fileno(), 65536):
                chunk = language_pb2.RunPluginResponse()
                setattr(chunk, name, data)
                chunks.put(chunk)
        chunks.put(None)

    pipes = {"stdout": child.stdout, "stderr": child.stderr}
    for name, pipe in pipes.items():
        threading.Thread(target=forward, args=(name, pipe), daemon=True).start()
    for _ in pipes:
        yield from iter(chunks.get, None)


def _end(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    try:
        child.wait(_GRACE)
    except subprocess.TimeoutExpired:
        child.kill()


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit("pulumi-language-python is a plugin that Pulumi starts")
    host = Host(engine=sys.argv[-1])
    # Each running plugin holds a thread. They start on demand.
    server = grpc.server(
        concurrent.futures.ThreadPoolExecutor(1024),
        options=[("grpc.max_receive_message_length", _MESSAGE_LIMIT), ("grpc.so_reuseport", 0)],
    )
    language_pb2_grpc.add_LanguageRuntimeServicer_to_server(host, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    engine = os.getppid()
    print(port, flush=True)
    # A killed engine cannot dismiss its host.
    while os.getppid() == engine and not stop.wait(0.5):
        pass
    host.close()
    server.stop(None).wait()


if __name__ == "__main__":
    main()
