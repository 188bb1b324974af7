"""pyvmomi's names, untyped.

Its stubs describe data objects without their constructors, so they cannot check calls. The types
in `model.py` take over as soon as something has been read.
"""

from importlib import import_module
from typing import Any

vim: Any = import_module("pyVmomi").vim
vmodl: Any = import_module("pyVmomi").vmodl
SmartStubAdapter: Any = import_module("pyVim.connect").SmartStubAdapter
