"""What is known of HAMi's chart."""

from ..charts import Chart

NAMESPACE = "hami-system"
RELEASE = "hami"
WEBHOOK_CONFIGURATION = f"{RELEASE}-webhook"
WEBHOOK = "vgpu.hami.io"

KUBE_SCHEDULER = "scheduler.kubeScheduler.image"
IMAGES = {
    "devicePlugin.image": ("docker.io", "projecthami/hami", None),
    "devicePlugin.monitor.image": ("docker.io", "projecthami/hami", None),
    "scheduler.extender.image": ("docker.io", "projecthami/hami", None),
    "scheduler.patch.imageNew": ("docker.io", "liangjw/kube-webhook-certgen", "v1.1.1"),
}
"""Registry, repository and tag, by path in the values. Without a tag, it is the chart's version."""

_VENDOR_KEYS = """
    mluResourceName mluResourceMem mluResourceCores dcuResourceName dcuResourceMem dcuResourceCores
    metaxResourceName metaxResourceCore metaxResourceMem metaxsGPUTopologyAware
    enflameResourceNameDRSGCU enflameResourceNameGCUMemory enflameResourceNameGCUCore
    kunlunResourceName kunlunResourceVCountName kunlunResourceVMemoryName
    vastaiResourceName birenResourceName
"""
_OWN_KEYS = """
    global nameOverride fullnameOverride namespaceOverride resourceName resourceMem
    resourceMemPercentage resourceCores resourcePriority schedulerName podSecurityPolicy scheduler
    devicePlugin mockDevicePlugin devices legacyMetrics prometheus device-config
"""
KEYS = frozenset((_OWN_KEYS + _VENDOR_KEYS).split())
"""The top of the values. The chart has no schema, so Helm ignores any other key."""


def published(version: str) -> Chart:
    return Chart("hami", version, "https://project-hami.github.io/HAMi")
