"""A tenant in a stack of its own, on the cluster of another stack.

pulumi config set clusterStack ORGANIZATION/PROJECT/STACK
"""

import pulumi
import pulumi_kubernetes as k8s

import gpustack

cluster = pulumi.StackReference(pulumi.Config().require("clusterStack"))
kubernetes = k8s.Provider(
    "cluster",
    kubeconfig=cluster.require_output("kubeconfig"),
    # Without it, a renewed kubeconfig could replace the namespace.
    cluster_identifier=cluster.name,
)

speech = gpustack.Tenant(
    "speech",
    gpustack.TenantSpec(pools={"t4": gpustack.Grant(shares=2)}),
    offers=gpustack.offers_of(cluster),
    opts=pulumi.ResourceOptions(provider=kubernetes),
)

pulumi.export("namespace", speech.namespace)
