"""The explicit provider of a vCenter."""

import ssl
from pathlib import Path

import pulumi

from ...component import RefusedSpecError, refuse_errors, stack_config
from ...core import codes, gpus
from ...core.findings import under
from ...core.text import shown
from ...native import NativeProvider
from .rules import check_vcenter, device_ids
from .spec import PassthroughPool, VcenterSpec


class Vcenter(NativeProvider):
    """A login to a vCenter. What is not given comes from `vsphere:user` and `vsphere:password`.

    Credentials that are in neither place are read from the environment at each run, and so
    never reach the state.
    """

    def __init__(
        self,
        name: str,
        spec: VcenterSpec,
        *,
        user: pulumi.Input[str] | None = None,
        password: pulumi.Input[str] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        settings = vcenter_settings(spec, user=user, password=password)
        super().__init__(name, settings, opts or pulumi.ResourceOptions())


def vcenter_settings(
    spec: VcenterSpec,
    *,
    user: pulumi.Input[str] | None = None,
    password: pulumi.Input[str] | None = None,
) -> dict[str, object]:
    """The provider inputs that `session.vcenter_of` reads.

    `allow` is one of them, so that new consent updates no resource and holds for a destroy too.
    """
    refuse_errors(under(("cluster",), check_vcenter(spec)))
    settings: dict[str, object] = {
        "server": spec.server,
        "ca": _read_ca(spec.ca_file) if spec.ca_file else None,
        "thumbprint": spec.thumbprint,
        "allow": sorted(set(spec.allow)),
    }
    # Other `vsphere:` keys are left alone: they belong to Pulumi's own vSphere provider.
    config = stack_config()
    for key, given in (("user", user), ("password", password)):
        if (value := config.get(f"vsphere:{key}") if given is None else given) is not None:
            settings[key] = pulumi.Output.secret(value)
    return settings


def card_inputs(pool: PassthroughPool) -> dict[str, object]:
    """The resource inputs that say which cards a pool's VMs get, and from where."""
    gpu = gpus.find(pool.gpu)
    return {
        "hosts": list(pool.hosts),
        "gpu": gpu.name if gpu else None,
        "deviceIds": list(device_ids(pool)),
        "gpus": pool.gpus_per_node or 1,
        "gpuMemoryMib": gpu.memory_mib if gpu else None,
        "directPath": pool.direct_path,
    }


def _read_ca(path: str) -> str:
    """The certificates alone, so that a key in the same file stays out of the state."""
    try:
        text = Path(pulumi.get_root_directory() or ".", Path(path).expanduser()).read_text("latin1")
        blocks = [part.partition(ssl.PEM_FOOTER)[0] for part in text.split(ssl.PEM_HEADER)[1:]]
        pem = "".join(f"{ssl.PEM_HEADER}{block}{ssl.PEM_FOOTER}\n" for block in blocks)
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, ValueError, TypeError):
        reason = "it holds no certificate in PEM form"
    except (OSError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or str(error)
    else:
        return pem
    finding = codes.UNREADABLE.at(
        *("cluster", "vcenter", "caFile"),
        message=f"cannot use {shown(path)}: {reason}",
        fix="write the path of the vCenter's CA certificate, from the folder of Pulumi.yaml",
    )
    raise RefusedSpecError([finding])
