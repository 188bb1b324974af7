"""The message types of GKE's API, taken from google-cloud-container.

That library and Pulumi's provider SDK each define `google.rpc.Status`, so one process cannot
import both. A child process, this file run as a script, imports it and hands the types over.
"""

import functools
import subprocess
import sys
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

_TIMEOUT = 300


def message_type(name: str) -> type[message.Message]:
    """A type such as `NodePool`."""
    descriptor = _pool().FindMessageTypeByName(f"google.container.v1beta1.{name}")
    return message_factory.GetMessageClass(descriptor)


@functools.cache
def _pool() -> descriptor_pool.DescriptorPool:
    command = [sys.executable, "-P", "-W", "ignore", __file__]
    exported = subprocess.check_output(command, stdin=subprocess.DEVNULL, timeout=_TIMEOUT)
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(exported).file:
        pool.Add(file)
    return pool


def _export() -> bytes:
    from google.cloud import container_v1beta1

    files: dict[str, descriptor_pb2.FileDescriptorProto] = {}

    def add(file: Any) -> None:
        for dependency in file.dependencies:
            add(dependency)
        files[file.name] = descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb)

    add(container_v1beta1.Cluster.pb().DESCRIPTOR.file)
    return descriptor_pb2.FileDescriptorSet(file=files.values()).SerializeToString()


if __name__ == "__main__":
    sys.stdout.buffer.write(_export())
