"""The provider's arguments that `overrides` may not set, each with the key that does."""

from ..overrides import Arguments

CLUSTER_ARGUMENTS = Arguments(
    "pulumi_gcp.container.Cluster",
    {
        "name": "name",
        "project": "project",
        "location": "location",
        "node_locations": "zones",
        "min_master_version": "kubernetesVersion",
        "release_channel": "releaseChannel",
        "network": "network",
        "subnetwork": "subnets",
        "cluster_ipv4_cidr": "podRange",
        "ip_allocation_policy.cluster_ipv4_cidr_block": "podRange",
        "ip_allocation_policy.cluster_secondary_range_name": "podRange",
        "ip_allocation_policy.services_ipv4_cidr_block": "serviceRange",
        "ip_allocation_policy.services_secondary_range_name": "serviceRange",
        "private_cluster_config.enable_private_nodes": "privateNodes",
        "private_cluster_config.enable_private_endpoint": "endpoint",
        "control_plane_endpoints_config.dns_endpoint_config.allow_external_traffic": "endpoint",
        "control_plane_endpoints_config.ip_endpoints_config": "endpoint",
        "authenticator_groups_config": "rbacGroup",
        "resource_labels": "tags",
        "deletion_protection": "protect",
        "enable_autopilot": "pools",
        "node_pools": "pools",
        "node_config": "systemPool",
        "initial_node_count": "systemPool",
        "remove_default_node_pool": "systemPool",
    },
)

POOL_ARGUMENTS = Arguments(
    "pulumi_gcp.container.NodePool",
    {
        "name": "the pool's name",
        "name_prefix": "the pool's name",
        "cluster": "the cluster's name",
        "project": "the cluster's project",
        "location": "the cluster's location",
        "node_locations": "zones",
        "node_count": "nodes",
        "initial_node_count": "nodes",
        "autoscaling.min_node_count": "nodes",
        "autoscaling.max_node_count": "nodes",
        "autoscaling.total_min_node_count": "nodes",
        "autoscaling.total_max_node_count": "nodes",
        "upgrade_settings.max_surge": "maxSurge",
        "queued_provisioning": "queuedProvisioning",
        "node_config.machine_type": "machineType",
        "node_config.guest_accelerators": "gpu, gpusPerNode, sharing or driver",
        "node_config.image_type": "image",
        "node_config.disk_size_gb": "disk",
        "node_config.disk_type": "disk",
        "node_config.labels": "labels",
        "node_config.taints": "taints",
        "node_config.spot": "spot",
        "node_config.preemptible": "spot",
        "node_config.flex_start": "flexStart",
        "node_config.reservation_affinity": "reservation",
    },
)

VCUDA_POOL_ARGUMENTS = Arguments(
    POOL_ARGUMENTS.resource,
    {**POOL_ARGUMENTS.derived, "node_config.linux_node_config.cgroup_mode": "sharing"},
)
"""Other pools may choose their cgroup mode."""
