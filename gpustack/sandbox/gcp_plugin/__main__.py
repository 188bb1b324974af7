import importlib.metadata

from gpustack.provider import serve

from . import RESOURCES

serve("gcp", importlib.metadata.version("pulumi-gcp"), RESOURCES)
