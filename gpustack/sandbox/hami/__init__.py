"""HAMi: a chart to install, and a plugin, webhook and extender that act on what was installed."""

from .stand_in import Hami

__all__ = ["Hami"]
