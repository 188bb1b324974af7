"""Where each pool's driver comes from, and which version suits the cards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...core import codes
from ...core.findings import Finding
from ...core.gpus import Gpu
from ...core.nodes import DriverInstaller, Pool
from ...core.text import listed
from .releases import NEW, Release
from .spec import PREINSTALLED

# The last branch for Pascal and Volta, and new enough for Blackwell.
_WIDEST = "580.126.20"
_FIRST_BRANCH = {"ampere": 450, "ada-lovelace": 520, "hopper": 520, "blackwell": 570}
_LAST_BRANCH = {"pascal": 580, "volta": 580}
_AT = ("software", "operator", "driver")


@dataclass(frozen=True)
class Drivers:
    version: str
    """Of the driver that the operator builds."""
    built: Sequence[Pool]
    """The pools on whose nodes it does."""
    installers: dict[str, DriverInstaller]
    """By pool, where the platform's installer runs. All other nodes come with a driver."""

    @property
    def directories(self) -> list[str]:
        return sorted({installer.directory for installer in self.installers.values()})

    @property
    def needs_open_modules(self) -> bool:
        return any(pool.gpu.family == "blackwell" for pool in self.built)


def branch(version: str) -> int:
    return int(version.partition(".")[0])


def _supports(version: str, gpu: Gpu) -> bool:
    number, family = branch(version), gpu.family or ""
    return _FIRST_BRANCH.get(family, 0) <= number <= _LAST_BRANCH.get(family, number)


def choose_drivers(driver: str | None, pools: Sequence[Pool], release: Release) -> Drivers:
    pinned = None if driver == PREINSTALLED else driver
    bare = [pool for pool in pools if not pool.facts.has_driver]
    installers = {p.name: p.facts.installer for p in bare if p.facts.installer and not pinned}
    built = [pool for pool in bare if pool.name not in installers and driver != PREINSTALLED]
    suits = all(_supports(release.driver, pool.gpu) for pool in built)
    return Drivers(pinned or (release.driver if suits else _WIDEST), built, installers)


def check_drivers(
    driver: str | None, drivers: Drivers, pools: Sequence[Pool], release: Release
) -> Iterator[Finding]:
    if driver == PREINSTALLED:
        if bare := [p.name for p in pools if p.facts.has_driver is False and not p.facts.installer]:
            yield codes.DRIVER.at(
                *_AT,
                message=f"the nodes of {listed(bare, 'and')} come without a driver",
                fix="remove driver, so that the operator installs one",
            )
    elif driver and not drivers.built:
        yield codes.NO_EFFECT.at(
            *_AT, message="driver does nothing, because the nodes come with one", fix="remove it"
        )
    yield from _check_cards(drivers, release)
    yield from _check_systems(drivers)
    if drivers.installers:
        yield from _check_installers(drivers, pools, release)


def _check_cards(drivers: Drivers, release: Release) -> Iterator[Finding]:
    for pool in drivers.built:
        if not _supports(drivers.version, pool.gpu):
            family = pool.gpu.family or ""
            last = _LAST_BRANCH.get(family)
            bound = f"{last} is the last" if last else f"{_FIRST_BRANCH[family]} is the first"
            yield codes.DRIVER.at(
                *_AT,
                message=f"driver {drivers.version} does not support the {pool.gpu.name} of "
                f"{pool.name}: branch {bound} that does",
                fix=f'write driver: "{_WIDEST}", or remove it',
            )
    closed = [pool.gpu.name for pool in drivers.built if pool.gpu.family in _LAST_BRANCH]
    if closed and drivers.needs_open_modules and not release.picks_kernel_modules:
        yield codes.DRIVER.at(
            "software",
            "operator",
            "version",
            message=f"Blackwell cards need the open kernel modules and the {closed[0]} the "
            f"proprietary ones, but {release.version} builds one kind for the whole cluster",
            fix=f"write version: {NEW.version}",
        )


def _check_systems(drivers: Drivers) -> Iterator[Finding]:
    for pool in drivers.built:
        if pool.facts.os == "cos":
            own = pool.facts.installer
            yield codes.DRIVER.at(
                *(_AT if own else ("pools", pool.name)),
                message=f"{pool.name} runs Container-Optimized OS, for which NVIDIA has no driver "
                "image",
                fix="run the pool on Ubuntu, or "
                + ("remove driver" if own else f"write software.operator.driver: {PREINSTALLED}"),
            )
    systems = {p.facts.os: p.name for p in drivers.built if p.facts.os not in (None, "cos")}
    if len(systems) > 1:
        each = listed((f"{name} runs {system}" for system, name in systems.items()), "and")
        yield codes.DRIVER.at(
            "pools",
            list(systems.values())[-1],
            message=f"{each}, but the operator builds its driver for one operating system",
            fix="give the pools the same one",
        )


def _check_installers(
    drivers: Drivers, pools: Sequence[Pool], release: Release
) -> Iterator[Finding]:
    if not release.moves_driver:
        yield codes.DRIVER.at(
            "software",
            "operator",
            "version",
            message=f"{release.version} cannot use the platform's driver, which is in "
            f"{drivers.directories[0]}",
            fix=f"write version: {NEW.version}, or run the pools on Ubuntu and name a driver",
        )
    if drivers.built or len(drivers.directories) > 1:
        yield codes.DRIVER.at(
            *_AT,
            message=f"the drivers of {listed((pool.name for pool in pools), 'and')} would be in "
            "different directories, and the operator looks in one",
            fix="name a driver version, so that the operator builds it on every node",
        )
