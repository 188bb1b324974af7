"""Shared GPU capacity with quotas that hold, from one typed description.

Each name is imported when it is first used, so that planning never imports Pulumi and a stack
imports only its own cloud's SDK. The names are listed in `__init__.pyi`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
