"""What a user writes under `software`."""

from ..core.model import Model


class SoftwareSpec(Model):
    """Tunes the software that the pools imply."""
