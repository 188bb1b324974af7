"""Steps and plans, as plain data. `str(step)` is a sentence."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field

from .request import Clone, Consent, Request


class Action(enum.StrEnum):
    ENABLE_PASSTHROUGH = "enable-passthrough"
    STOP_GUESTS = "stop-guests"
    REBOOT_HOST = "reboot-host"
    RESTORE_HOST = "restore-host"
    CLONE = "clone"
    CLAIM = "claim"
    STOP = "stop"
    LEAVE_RULE = "leave-rule"
    MOVE = "move"
    ATTACH = "attach"
    SET_OVERRIDES = "set-overrides"
    FINISH = "finish"
    DETACH = "detach"
    RESTORE_OVERRIDES = "restore-overrides"
    MOVE_BACK = "move-back"
    REJOIN_RULES = "rejoin-rules"
    RELEASE = "release"
    DELETE = "delete"


@dataclass(frozen=True)
class Step:
    """One change. Carrying it out looks first, and does only what is still missing."""

    action: Action
    sentence: str
    disruptive: bool = False
    consent: Consent | None = None
    owner: str = ""
    host: str = ""
    """The id of the host that it changes, or that the VM goes to."""
    vm: str | Clone = ""
    """The id of the VM that it changes, or the clone, which has none yet."""
    cards: tuple[str, ...] = ()
    guests: tuple[str, ...] = ()
    """The ids of the VMs that `STOP_GUESTS` stops."""
    may_reboot: bool = False
    """Whether a reboot follows `ENABLE_PASSTHROUGH`, should the cards stay inactive."""
    rule: tuple[str, int] | None = None
    """A cluster's id and a rule's key."""
    request: Request | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True)
class Plan:
    """Steps in order. Carry out `hosts` first; then the VMs, in any order and at any time."""

    hosts: tuple[Step, ...] = ()
    vms: Mapping[str, tuple[Step, ...]] = field(default_factory=dict)
    """By the name that the caller gave, or a clone's. A VM that needs nothing has no steps."""

    @property
    def steps(self) -> tuple[Step, ...]:
        return (*self.hosts, *(step for steps in self.vms.values() for step in steps))

    @property
    def disruptive(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.disruptive)
