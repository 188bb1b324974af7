"""A provider and a recording engine, both on real gRPC servers."""

import concurrent.futures
import contextlib

import grpc
import pytest
from google.protobuf import empty_pb2
from pulumi.runtime.proto import engine_pb2_grpc, provider_pb2_grpc

from gpustack.provider import Created, Found, ResourceType
from gpustack.provider.calls import Calls
from gpustack.provider.server import listen
from gpustack.provider.servicer import Servicer

DIRECT = [("grpc.enable_http_proxy", 0)]


class Engine(engine_pb2_grpc.EngineServicer):
    def __init__(self):
        self.logs = []

    def Log(self, request, context):
        self.logs.append(request)
        return empty_pb2.Empty()


class Vm(ResourceType):
    replace_on = ("zone", "disks.type")
    secret_outputs = ("token",)
    stable_outputs = ("address",)

    def create(self, context, inputs):
        return Created("vm-1", inputs)

    def read(self, context, id, state, inputs):
        return Found(state)

    def delete(self, context, id, state, inputs):
        pass


@pytest.fixture
def vm():
    """The one resource type. A test replaces the methods that it is about."""
    return Vm()


@pytest.fixture
def engine():
    return Engine()


@pytest.fixture
def functions():
    return {}


@pytest.fixture
def provider(vm, engine, functions):
    with contextlib.ExitStack() as stack:

        def connect(server, port):
            stack.callback(server.stop, None)
            return stack.enter_context(grpc.insecure_channel(f"127.0.0.1:{port}", DIRECT))

        server = grpc.server(concurrent.futures.ThreadPoolExecutor(2))
        engine_pb2_grpc.add_EngineServicer_to_server(engine, server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        calls = Calls(engine_pb2_grpc.EngineStub(connect(server, port)))
        stack.callback(calls.cancel)
        servicer = Servicer("toy", "1.0.0", {"toy:index:Vm": vm}, functions, None, calls)
        yield provider_pb2_grpc.ResourceProviderStub(connect(*listen(servicer)))
