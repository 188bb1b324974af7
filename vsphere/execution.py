from collections.abc import Callable, Iterable

from .client import VCenter
from .steps import Step


def apply(
    vcenter: VCenter,
    steps: Iterable[Step],
    *,
    progress: Callable[[str], None] = lambda line: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> None:
    """Carries out steps in order: `plan.steps`, `plan.hosts` or one of `plan.vms`.

    Raises `StepError` or `CancelledError`, naming any host left in maintenance or VM left off.
    """
    raise NotImplementedError
