"""The request bodies that VKS takes. Anything else is refused."""

from ipaddress import IPv4Network
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from ..server import Refusal, Request

Json: TypeAlias = dict[str, Any]

_Nodes: TypeAlias = Annotated[int, Field(ge=0, le=10)]
_Subnet: TypeAlias = Annotated[str, Field(pattern="^sub-")]
_SecurityGroup: TypeAlias = Annotated[str, Field(pattern="^secg-")]
_LabelValue: TypeAlias = Annotated[str, Field(pattern=r"^([A-Za-z0-9][-\w.]*)?$", max_length=63)]


class Body(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", strict=True)

    @classmethod
    def read(cls, request: Request) -> Json:
        try:
            cls.model_validate_json(request.content)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise Refusal(400, "; ".join(problems)) from None
        body: Json = request.json()
        return body


class _Plugins(Body):
    enabled_load_balancer_plugin: bool = True
    enabled_block_store_csi_plugin: bool = True


class NewCluster(_Plugins):
    name: str = Field(pattern="^[a-z0-9][-a-z0-9]{3,18}[a-z0-9]$")
    description: str = Field("", pattern="^[-A-Za-z0-9_. @]*$", max_length=255)
    version: str
    release_channel: Literal["STABLE", "RAPID"] = "STABLE"
    vpc_id: str = Field(pattern="^net-")
    list_subnet_ids: list[_Subnet] = Field(min_length=1)
    az_strategy: Literal["SINGLE", "MULTI"] = "SINGLE"
    network_type: Literal["TIGERA", "CILIUM_OVERLAY", "CILIUM_NATIVE_ROUTING"]
    cidr: IPv4Network | None = None
    node_netmask_size: Literal[24, 25, 26] | None = None
    enable_private_cluster: bool = False
    enabled_service_endpoint: bool = False

    @model_validator(mode="after")
    def _agree(self) -> Self:
        native = self.network_type == "CILIUM_NATIVE_ROUTING"
        if not (self.node_netmask_size if native else self.cidr):
            raise ValueError(f"{self.network_type} needs {'nodeNetmaskSize' if native else 'cidr'}")
        if (self.az_strategy == "SINGLE") != (len(self.list_subnet_ids) == 1):
            raise ValueError(f"the subnets do not fit the strategy {self.az_strategy}")
        return self


class ClusterChange(_Plugins):
    version: str = ""
    whitelist: list[IPv4Network] = Field([], alias="whitelistNodeCIDRs")


class _Scaling(Body):
    min_size: int = Field(ge=0)
    max_size: int = Field(ge=1)


class _Upgrade(Body):
    strategy: Literal["SURGE"]
    max_surge: int = Field(1, ge=1, le=100)
    max_unavailable: int = Field(0, ge=0, le=100)


class _Taint(Body):
    key: str = Field(min_length=1)
    value: str = Field(min_length=1)
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class Metadata(Body):
    labels: dict[str, _LabelValue] = Field({}, max_length=50)
    taints: list[_Taint] = Field([], max_length=50)
    tags: dict[str, str] = Field({})


class NewGroup(Metadata):
    name: str = Field(pattern="^[a-z0-9][-a-z0-9]{3,13}[a-z0-9]$")
    flavor_id: str
    disk_type: str = Field(pattern="^vtype-")
    disk_size: int = Field(ge=20, le=5000)
    ssh_key_id: str = Field(pattern="^ssh-")
    subnet_id: _Subnet
    num_nodes: _Nodes
    upgrade_config: _Upgrade
    auto_scale_config: _Scaling | None = None
    os: Literal["ubuntu", "linux", "rocky"] = "ubuntu"
    security_groups: list[_SecurityGroup] = Field(max_length=50)
    secondary_subnets: list[IPv4Network] = Field([])
    enable_private_nodes: bool = False
    enabled_encryption_volume: bool = False
    placement_group_config_dto: dict[str, str] | None = None


class GroupChange(Body):
    num_nodes: _Nodes = 0
    security_groups: list[_SecurityGroup] = Field([], min_length=1, max_length=50)
    auto_scale_config: _Scaling | None = None
    upgrade_config: _Upgrade | None = None


class GroupUpgrade(Body):
    kubernetes_version: str


class NewKubeconfig(Body):
    expiration_days: int = Field(ge=1, le=365)
