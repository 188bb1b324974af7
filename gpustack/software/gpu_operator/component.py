"""The component of the GPU Operator."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pulumi
from pulumi_kubernetes.apiextensions import CustomResourcePatch
from pulumi_kubernetes.apps import v1 as apps
from pulumi_kubernetes.core import v1 as core
from pulumi_kubernetes.helm import v3 as helm

from ...component import Component, refuse_errors
from ...core import codes
from ...core.findings import Finding, under
from ...core.nodes import NodeNeeds, Pool
from ...core.offers import Offer
from ...core.sharing import Mig, Mps, check_sharing
from ..base import Installation
from ..namespace import software_namespace
from ..readiness import await_gpus
from ..spec import SoftwareSpec
from ..values import digest
from .installer import installer_spec
from .setup import Setup
from .sharing import DEFAULT_ENTRY, Config
from .software import SOFTWARE
from .values import chart_values

_HELM_SECONDS = 900


class GpuOperator(Component):
    """NVIDIA's GPU Operator, set up to share each pool's cards as the pool says.

    Pass every GPU pool of the cluster: it stays off those that other software shares. Their nodes
    must carry `gpustack/pool` and the labels in `needs`. It is ready once they advertise their
    GPUs.
    """

    offers: dict[str, Offer]
    """What tenants can be granted, for each pool that it shares."""
    needs: dict[str, NodeNeeds]
    """What each pool's nodes must have."""

    def __init__(
        self,
        name: str,
        pools: Sequence[Pool],
        software: SoftwareSpec | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        software = software or SoftwareSpec()
        planned = _plan(pools, software)
        self.offers, self.needs = dict(planned.offers), _needs(pools, planned)
        super().__init__("GpuOperator", name, opts)

        self._setup = setup = Setup(_served(pools), software)
        deployed, content = self._install(name) if setup.spec.create else self._configure(name)
        if self.offers:
            await_gpus(
                self,
                name,
                list(self.offers.values()),
                depends_on=deployed,
                timeout=setup.spec.timeout,
                revision=digest(content),
            )
        self.register_outputs({})

    @staticmethod
    def needs_for(
        pools: Sequence[Pool], software: SoftwareSpec | None = None
    ) -> dict[str, NodeNeeds]:
        """`needs`, for pools that are yet to be made. Registers nothing."""
        return _needs(pools, _plan(pools, software or SoftwareSpec()))

    def _install(self, name: str) -> tuple[list[pulumi.Resource], object]:
        setup = self._setup
        ready = software_namespace(self, name, setup.spec.namespace, setup.pools, setup.settings)
        parts: list[pulumi.Resource] = [
            self._driver_installer(name, pool, ready)
            for pool in setup.pools
            if pool.name in setup.drivers.installers
        ]
        if setup.mig_config:
            parts.append(self._config_map(f"{name}-mig", setup.mig_config, ready))
        values = chart_values(setup)
        release = helm.Release(
            name,
            name="gpu-operator",
            namespace=setup.spec.namespace,
            values=values,
            allow_null_values=True,
            # An upgrade brings its CRDs in a hook, after Helm would have checked against the old.
            disable_openapi_validation=True,
            max_history=10,
            timeout=_HELM_SECONDS,
            # A cluster takes one ClusterPolicy, so two releases cannot overlap.
            opts=self.child(depends_on=[*ready, *parts], delete_before_replace=True),
            **setup.chart.release_arguments(),
        )
        return [release], [setup.release.version, values]

    def _configure(self, name: str) -> tuple[list[pulumi.Resource], object]:
        """Adds to the user's ClusterPolicy.

        The patch is not forced: a field that the user has set otherwise stops it, and deleting it
        removes only the fields that nobody else has set.
        """
        setup = self._setup
        # Fails where there is no such namespace, and lets go of one that gpustack has made.
        found = core.Namespace.get(name, setup.spec.namespace, opts=self.child())
        ready: list[pulumi.Resource] = [found]
        spec: dict[str, Any] = {}
        if config := setup.plugin_config:
            ready.append(self._config_map(f"{name}-device-plugin", config, [found]))
            spec["devicePlugin"] = {"config": {"name": config.name, "default": DEFAULT_ENTRY}}
        if any(isinstance(pool.sharing, Mig | Mps) for pool in setup.shared):
            spec["mig"] = {"strategy": setup.strategy}
        if not spec:
            return ready, spec
        patch = CustomResourcePatch(
            name,
            api_version="nvidia.com/v1",
            kind="ClusterPolicy",
            metadata={"name": "cluster-policy"},
            spec=spec,
            opts=self.child(depends_on=ready),
        )
        return [patch], spec

    def _config_map(
        self, name: str, config: Config, after: list[pulumi.Resource]
    ) -> core.ConfigMap:
        return core.ConfigMap(
            name,
            metadata={"name": config.name, "namespace": self._setup.spec.namespace},
            data=config.data,
            opts=self.child(depends_on=after),
        )

    def _driver_installer(
        self, name: str, pool: Pool, after: list[pulumi.Resource]
    ) -> apps.DaemonSet:
        setup = self._setup
        return apps.DaemonSet(
            f"{name}-{pool.name}",
            metadata={
                "name": f"nvidia-driver-installer-{pool.name}",
                "namespace": setup.spec.namespace,
                # The wait for the GPUs covers it, and names the nodes that lag.
                "annotations": {"pulumi.com/skipAwait": "true"},
            },
            spec=installer_spec(pool, setup.drivers.installers[pool.name], setup.settings),
            opts=self.child(depends_on=after),
        )


def _served(pools: Sequence[Pool]) -> list[Pool]:
    return [pool for pool in pools if pool.sharing.mode in SOFTWARE.modes | SOFTWARE.prepares]


def _needs(pools: Sequence[Pool], planned: Installation) -> dict[str, NodeNeeds]:
    return {pool.name: planned.needs.get(pool.name, SOFTWARE.keep_off) for pool in pools}


def _plan(pools: Sequence[Pool], software: SoftwareSpec) -> Installation:
    refuse_errors(_check_pools(pools))
    planned = SOFTWARE.plan(_served(pools), software)
    refuse_errors(planned.findings)
    return planned


def _check_pools(pools: Sequence[Pool]) -> Iterator[Finding]:
    """What the planner has settled by the time it asks the software."""
    if not _served(pools):
        yield codes.MISSING.at(
            "pools",
            message="no pool has a sharing mode that needs the GPU Operator",
            fix="pass such a pool, or leave the operator out",
        )
    for name, count in Counter(pool.name for pool in pools).items():
        if count > 1:
            yield codes.DUPLICATE.at(
                "pools", name, message=f"{count} pools are named {name}", fix="rename all but one"
            )
    for pool in pools:
        yield from under(("pools", pool.name, "sharing"), check_sharing(pool.sharing, pool.gpu))
