"""The component of a GKE cluster."""

import json

import pulumi
from pulumi_gcp import container

from ...component import refuse_errors, with_provider
from ...core.findings import under
from ...core.nodes import NodeNeeds
from ..cluster import Cluster
from ..google import google_provider
from . import arguments
from .cluster_rules import check_cluster
from .pool import GkePool
from .spec import GkeClusterSpec, GkePoolSpec


class GkeCluster(Cluster[GkePoolSpec]):
    """A GKE Standard cluster with its system pool, or one that exists already."""

    cluster: container.Cluster
    system_pool: container.NodePool | None

    def __init__(
        self, name: str, spec: GkeClusterSpec, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        refuse_errors(under(("cluster",), check_cluster(spec)))
        super().__init__("GkeCluster", name, opts)
        self._spec = spec
        self._google = google_provider(self, name, spec.project)

        # One name for both, so that turning `create` off lets go of the cluster and keeps it.
        if spec.create:
            self.cluster = container.Cluster(
                name,
                **arguments.cluster_arguments(spec),
                opts=self.child(
                    provider=self._google,
                    protect=spec.protect,
                    ignore_changes=arguments.CLUSTER_DRIFT,
                ),
            )
        else:
            self.cluster = container.Cluster.get(
                name,
                f"projects/{spec.project}/locations/{spec.location}/clusters/{spec.name}",
                name=spec.name,
                project=spec.project,
                location=spec.location,
                opts=self.child(provider=self._google),
            )

        self.system_pool = None
        if spec.create or spec.system_pool:
            self.system_pool = container.NodePool(
                arguments.logical_name(f"{name}-system"),
                cluster=self.cluster.name,
                project=spec.project,
                location=spec.location,
                **arguments.system_pool_arguments(spec),
                opts=self.child(provider=self._google, ignore_changes=arguments.POOL_DRIFT),
            )
        # GKE taints a GPU pool only if another pool is there first. And deleting a namespace
        # needs the cluster's aggregated APIs, which run on these nodes.
        self._base: list[pulumi.Resource] = [self.system_pool or self.cluster]

        self._connect(name, self._kubeconfig(), self.cluster.id, depends_on=self._base)
        self.register_outputs({"kubeconfig": self.kubeconfig})

    def add_pool(
        self,
        name: str,
        spec: GkePoolSpec,
        *,
        pool_name: str | None = None,
        needs: NodeNeeds | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> GkePool:
        """A GPU pool with this cluster's zones, service account and provider."""
        cluster = self._spec
        base = pulumi.ResourceOptions(depends_on=self._base)
        return GkePool(
            name,
            spec.model_copy(update={"zones": spec.zones or cluster.node_zones or None}),
            cluster=self.cluster.name,
            project=cluster.project,
            location=cluster.location,
            service_account=cluster.service_account,
            pool_name=pool_name,
            needs=needs,
            opts=base.merge(with_provider(self._google, opts)),
        )

    def _kubeconfig(self) -> pulumi.Output[str]:
        spec, cluster = self._spec, self.cluster
        context = f"gke_{spec.project}_{spec.location}_{spec.name}"
        if spec.endpoint == "dns":
            # A public authority signs this name's certificate.
            host = cluster.control_plane_endpoints_config.dns_endpoint_config.endpoint
            return host.apply(lambda host: _kubeconfig(context, host, None))
        host = cluster.endpoint
        if spec.endpoint == "private":
            host = cluster.private_cluster_config.private_endpoint
        return pulumi.Output.all(host, cluster.master_auth.cluster_ca_certificate).apply(
            lambda found: _kubeconfig(context, *found)
        )


def _kubeconfig(name: str, host: str | None, authority: str | None) -> str:
    if not host:
        raise pulumi.RunError(
            f"the cluster {name} has no endpoint of the kind that `endpoint` names: "
            "write public, private or dns, whichever it has"
        )
    server = {"server": f"https://{host}"}
    if authority:
        server["certificate-authority-data"] = authority
    login = {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "gke-gcloud-auth-plugin",
        "installHint": "Run: gcloud components install gke-gcloud-auth-plugin",
        "provideClusterInfo": True,
    }
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": server}],
            "users": [{"name": name, "user": {"exec": login}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        }
    )
