"""The chart and the images that a cluster pulls for HAMi."""

from ..base import Artifact
from ..values import value_at
from .chart import IMAGES, KUBE_SCHEDULER, published
from .setup import Setup
from .spec import VERSION
from .values import chart_values


def artifacts(setup: Setup) -> list[Artifact]:
    """For a setup without errors."""
    values, version = chart_values(setup), setup.spec.version
    own_tag = value_at(values, "global.imageTag", f"v{version}")
    # Another version's tags are not known, and a guess would be mirrored in vain.
    images = {
        path: (host, name, own_tag if tag is None else tag if version == VERSION else "")
        for path, (host, name, tag) in IMAGES.items()
    }
    images[KUBE_SCHEDULER] = ("", "", "")
    has_jobs = value_at(values, "scheduler.patch.enabled", True)
    if value_at(values, "scheduler.certManager.enabled") or not has_jobs:
        del images["scheduler.patch.imageNew"]

    found = [Artifact(str(published(version)), str(setup.chart))]
    for path, defaults in images.items():
        host, name, tag = (
            value_at(values, f"{path}.{key}") or default
            for key, default in zip(("registry", "repository", "tag"), defaults, strict=True)
        )
        rest = f"{name}:{tag}" if tag else name
        used = value_at(values, "global.imageRegistry") or host
        found.append(Artifact(f"{host}/{rest}", f"{used}/{rest}"))
    return list(dict.fromkeys(found))
