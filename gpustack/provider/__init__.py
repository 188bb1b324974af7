"""What every custom resource shares: Pulumi's provider protocol, waiting and partial state.

Subclass `ResourceType` for each kind of resource, and pass a table of them to `serve`.
"""

from .context import Context, wait_until
from .diff import Change, Diff, diff_inputs
from .errors import CancelledError, DeadlineError, InputError, ProviderError
from .resource import Created, Found, Function, ResourceType
from .server import serve
from .values import UNKNOWN, Properties, is_known

__all__ = [
    "UNKNOWN",
    "CancelledError",
    "Change",
    "Context",
    "Created",
    "DeadlineError",
    "Diff",
    "Found",
    "Function",
    "InputError",
    "Properties",
    "ProviderError",
    "ResourceType",
    "diff_inputs",
    "is_known",
    "serve",
    "wait_until",
]
