"""What the TKE resource types share."""

from typing import ClassVar

from ....provider import Context, InputError, Properties, ProviderError, ResourceType
from ..client import Client, Json


class TkeResource(ResourceType):
    required: ClassVar[tuple[str, ...]]

    def check(self, context: Context, old_inputs: Properties, inputs: Properties) -> Properties:
        if missing := [key for key in ("location", *self.required) if key not in inputs]:
            raise InputError(dict.fromkeys(missing, "is required"))
        return inputs


def connect(context: Context, inputs: Properties) -> Client:
    if "location" not in inputs:
        raise ProviderError(
            "TKE resources cannot be imported; write create: false to use a cluster"
        )
    return Client(context, inputs["location"])


def present(body: Json) -> Json:
    return {key: value for key, value in body.items() if value is not None}


def deleted(what: str) -> ProviderError:
    return ProviderError(f"{what} has been deleted; run `pulumi up --refresh`")


def find_cluster(client: Client, id: str) -> Json | None:
    found = client.items("DescribeClusters", {"ClusterIds": [id]}, "Clusters")
    return next((each for each in found if each["ClusterId"] == id), None)


def live_cluster(client: Client, id: str) -> Json | None:
    """None if it is gone, or going."""
    found = find_cluster(client, id)
    return found if found and found["ClusterStatus"] != "Deleting" else None
