"""The cluster of a provider whose inputs are `kubeconfig` and `context`."""

import contextlib
from collections.abc import Iterator

from ..kube import Kube, Kubeconfig, KubeconfigError, KubeError
from .context import Context
from .errors import ProviderError


@contextlib.contextmanager
def cluster_of(context: Context) -> Iterator[Kube]:
    settings = context.config
    try:
        with Kube(Kubeconfig.load(settings.get("kubeconfig"), settings.get("context"))) as kube:
            yield kube
    except (KubeconfigError, KubeError) as error:
        raise ProviderError(str(error)) from None
