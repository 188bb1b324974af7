"""What a pool offers to tenants, whichever platform or software shares its cards."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import ClassVar

from pydantic.alias_generators import to_camel

from . import codes
from .errors import RequestError
from .findings import Finding
from .nodes import Pool
from .tenants import Amount, Grant
from .text import counted, listed, suggest

NVIDIA_GPU = "nvidia.com/gpu"
_AMOUNT_KEYS = {name: to_camel(name) for name in Amount.model_fields}


@dataclass(frozen=True, kw_only=True)
class PerCardLimits:
    """A container says how many cards it wants, and how much of each. A scheduler counts them."""

    count: str
    """The resource for the number of cards."""
    core: str
    """The resource for compute, in percent of each card."""
    memory: str
    """The resource for memory on each card."""
    card_memory: int
    """How much of `memory` one card has."""


@dataclass(frozen=True, kw_only=True)
class TotalLimits:
    """A container says how much it wants in all, which is a part of one card or whole cards."""

    core: str
    """The resource for compute, where 100 is one card."""
    memory: str
    """The resource for memory."""
    card_memory: int
    """How much of `memory` one card has."""
    step: int
    """A part of a card's compute is a multiple of this."""


@dataclass(frozen=True, kw_only=True)
class Offer(ABC):
    """A pool's Kubernetes resources, and how a grant converts to them.

    The defaults describe plain shares, with no rule on how many a container takes.
    """

    stored_as: ClassVar[str | None] = None
    """Its kind in a stack's `offers` output. With None, no other stack could read it back."""

    pool: Pool
    per_node: Mapping[str, int]
    host_ipc: bool = False
    """Whether pods must share the host's IPC namespace."""
    scheduler: str | None = None
    """The scheduler that pods must name."""
    library_path: str | None = None
    """Where a container must look for the driver's libraries, if the runtime does not tell it."""
    software_namespaces: tuple[str, ...] = field(default=(), compare=False)
    """Where the software that makes this offer runs. An offer from another stack does not know."""

    @property
    def capacity(self) -> dict[str, int]:
        """At the pool's largest size."""
        return {name: count * self.pool.nodes.max for name, count in self.per_node.items()}

    @property
    def advertised(self) -> Mapping[str, int]:
        """The part of `per_node` that shows in a node's allocatable resources."""
        return self.per_node

    @property
    def estimated(self) -> tuple[str, ...]:
        """The resources of which a node may have more than planned."""
        return ()

    @property
    def binding(self) -> tuple[str, ...]:
        """The resources in which a grant is measured."""
        return tuple(self.per_node)

    @property
    def requestable(self) -> tuple[str, ...]:
        """Every resource that a pod on the pool may name."""
        return tuple(self.per_node)

    @property
    def required_scheduler(self) -> str | None:
        """The scheduler that a pod must name itself, because nothing fills it in."""
        return self.scheduler

    @property
    def limited_to_one(self) -> tuple[str, ...]:
        """The resources of which a node gives a container no more than one."""
        return ()

    @property
    def per_card_limits(self) -> PerCardLimits | None:
        """What a container's limits mean, if they are fractions of each of its cards."""
        return None

    @property
    def total_limits(self) -> TotalLimits | None:
        """What a container's limits mean, if they are fractions summed over its cards."""
        return None

    @abstractmethod
    def check(self, grant: Grant) -> Iterator[Finding]:
        """Why the grant does not suit this pool."""

    @abstractmethod
    def amounts(self, grant: Grant) -> dict[str, int]:
        """A grant that passed `check`, in the pool's resources."""

    @abstractmethod
    def request(self, ask: Grant) -> dict[str, int]:
        """One container's limits. Raises RequestError where no node could give them."""

    def grant_of(self, amounts: Mapping[str, int]) -> Grant:
        """The least grant that comes to the amounts. It undoes `amounts`."""
        return Grant(shares=max(amounts.values()))

    def default_request(self, grant: Grant) -> Grant:
        """A small request within the grant, for a tenant that does not say what it wants."""
        return Grant(shares=1)

    def trial_request(self) -> Grant:
        """A small request that is still enough to run a CUDA program."""
        return Grant(shares=1)

    def covers_whole_cards(self, granted: Mapping[str, int]) -> bool:
        """Whether the grant has memory for all the whole cards that its compute allows.

        It is false for an offer that grants no memory.
        """
        return False

    def limits_to_state(
        self, request: Mapping[str, int], granted: Mapping[str, int]
    ) -> dict[str, int]:
        """A container's limits, with any that it must add for its tenant's quota to count it."""
        return dict(request)

    def charge(self, request: Mapping[str, int]) -> dict[str, int]:
        """How much of a grant a container with these limits takes."""
        return dict(request)

    @abstractmethod
    def cards(self, amounts: Mapping[str, int]) -> Fraction:
        """How many cards the amounts come to."""

    @abstractmethod
    def in_words(self, resource: str, amount: int) -> str:
        """An amount as a person would say it."""

    def _refuse_keys(self, ask: Grant, *allowed: str, example: str) -> None:
        if any(self._check_keys(ask, *allowed, example=example)):
            raise RequestError(
                f"the {self.pool.sharing.mode} pool {self.pool.name} is asked for in "
                f"{listed(allowed, 'and')}, as in {example}"
            )

    def _check_keys(self, grant: Grant, *allowed: str, example: str) -> Iterator[Finding]:
        """The first of the allowed keys is required."""
        given = [key for name, key in _AMOUNT_KEYS.items() if getattr(grant, name) is not None]
        foreign = [key for key in given if key not in allowed]
        if foreign or allowed[0] not in given:
            has = f"has {listed(foreign, 'and')}" if foreign else f"has no {allowed[0]}"
            yield codes.GRANT.at(
                *foreign[:1],
                message=f"the grant {has}, but the {self.pool.sharing.mode} pool "
                f"{self.pool.name} is granted in {listed(allowed, 'and')}",
                fix=f"write {example}",
            )


@dataclass(frozen=True, kw_only=True)
class ShareOffer(Offer):
    """Whole cards, time slices, MPS clients or MIG instances: things that are counted."""

    stored_as = "share"

    profiles: Mapping[str, str] | None = None
    """For a MIG layout, the resource of each profile."""
    one_per_container: bool = False
    """Whether the device plugin fails a container that asks for more than one share."""

    @property
    def limited_to_one(self) -> tuple[str, ...]:
        return tuple(self.per_node) if self.one_per_container else ()

    def check(self, grant: Grant) -> Iterator[Finding]:
        if self.profiles is None or (len(self.profiles) == 1 and grant.mig is None):
            yield from self._check_keys(grant, "shares", example="{shares: 1}")
            return
        example = f"{{mig: {{{next(iter(self.profiles))}: 1}}}}"
        yield from self._check_keys(grant, "mig", example=example)
        for profile in grant.mig or ():
            if profile not in self.profiles:
                yield codes.GRANT.at(
                    "mig",
                    profile,
                    message=f"the layout of {self.pool.name} has no {profile}",
                    fix=suggest(profile, self.profiles),
                )

    def amounts(self, grant: Grant) -> dict[str, int]:
        if self.profiles and grant.mig is not None:
            return {self.profiles[profile]: count for profile, count in grant.mig.items()}
        return dict.fromkeys(self.per_node, grant.shares or 0)

    def grant_of(self, amounts: Mapping[str, int]) -> Grant:
        if not self.profiles:
            return super().grant_of(amounts)
        return Grant(
            mig={key: amounts[name] for key, name in self.profiles.items() if name in amounts}
        )

    def request(self, ask: Grant) -> dict[str, int]:
        if self.profiles is None or (len(self.profiles) == 1 and ask.mig is None):
            self._refuse_keys(ask, "shares", example="shares 1")
        elif not ask.mig or any(self.check(ask)):
            raise RequestError(
                f"{self.pool.name} has the MIG profiles {listed(self.profiles, 'and')}"
            )
        limits = self.amounts(ask)
        for resource, count in limits.items():
            most = 1 if self.one_per_container else self.per_node[resource]
            if not 1 <= count <= most:
                asked, closest = self.in_words(resource, count), min(max(count, 1), most)
                raise RequestError(
                    f"a container on {self.pool.name} cannot have {asked}; "
                    f"the nearest is {self.in_words(resource, closest)}"
                )
        return limits

    def default_request(self, grant: Grant) -> Grant:
        if counts := grant.mig:
            # The first profile of which the tenant has any.
            return Grant(mig={max(counts, key=lambda profile: bool(counts[profile])): 1})
        return Grant(shares=1)

    def trial_request(self) -> Grant:
        return Grant(mig={min(self.profiles): 1}) if self.profiles else Grant(shares=1)

    def cards(self, amounts: Mapping[str, int]) -> Fraction:
        # In a layout, an instance weighs as much as its compute slices: the 3 of 3g.20gb.
        weights = {resource: int(name[0]) for name, resource in (self.profiles or {}).items()}
        node = sum(count * weights.get(name, 1) for name, count in self.per_node.items())
        taken = sum(count * weights.get(name, 1) for name, count in amounts.items())
        return Fraction(taken * self.pool.gpus_per_node, node)

    def in_words(self, resource: str, amount: int) -> str:
        for profile, name in (self.profiles or {}).items():
            if name == resource:
                return f"{amount} x {profile}"
        return counted(amount, "share")
