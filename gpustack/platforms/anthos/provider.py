"""The explicit provider of an Anthos cluster's pools."""

import pulumi

from ...native import NativeProvider
from ..cluster import read_kubeconfig
from ..vcenter.provider import vcenter_settings
from .spec import AnthosClusterSpec


class AnthosProvider(NativeProvider):
    """The way to a user cluster, its vCenter and its gkectl files.

    `user` and `password` are vCenter's; by default, from the stack's config or the environment.
    """

    def __init__(
        self,
        name: str,
        spec: AnthosClusterSpec,
        *,
        user: pulumi.Input[str] | None = None,
        password: pulumi.Input[str] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        settings = vcenter_settings(spec.vcenter, user=user, password=password)
        # The context is named, so that a later destroy does not follow the current one.
        settings |= {"kubeconfig": spec.kubeconfig, "context": read_kubeconfig(spec).context}
        if files := spec.gkectl:
            settings |= {"clusterFile": files.config, "adminKubeconfig": files.admin_kubeconfig}
        super().__init__(name, settings, opts or pulumi.ResourceOptions())
