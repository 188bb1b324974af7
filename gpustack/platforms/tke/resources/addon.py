"""TKE's qGPU add-on."""

import base64
import json
from dataclasses import dataclass

from ....provider import Context, Created, Found, Properties, ProviderError
from ..client import Client, Json
from .base import TkeResource, connect

_NAME = "qgpu"
_MARK = "gpustackMark"
_FAILED = ("InstallFailed", "UpgradFailed")  # TKE's spelling.
_SETTLED = ("Succeeded", *_FAILED)


class Addon(TkeResource):
    """Its mark is among its values. One without the mark is used, but never changed or deleted."""

    required = ("clusterId", "placement")
    replace_on = ("location", "clusterId")

    def create(self, context: Context, inputs: Properties) -> Created:
        addon = self._addon(context, inputs)
        if (live := addon.look()) and addon.is_ours(live):
            context.adopt(addon.id, inputs)
        addon.converge(inputs)
        return Created(addon.id, inputs)

    def read(
        self, context: Context, id: str, state: Properties, inputs: Properties
    ) -> Found | None:
        live = self._addon(context, inputs).look()
        if not live or live["Phase"] == "Terminating":
            return None
        # A failed add-on places nothing, and that difference brings the update that mends it.
        seen = inputs | {"placement": "none" if live["Phase"] in _FAILED else _placement(live)}
        return Found(seen, seen)

    def update(
        self,
        context: Context,
        id: str,
        state: Properties,
        old_inputs: Properties,
        inputs: Properties,
    ) -> Properties:
        self._addon(context, inputs).converge(inputs)
        return inputs

    def delete(self, context: Context, id: str, state: Properties, inputs: Properties) -> None:
        addon = self._addon(context, inputs)
        if (live := addon.look()) and addon.is_ours(live):
            addon.remove()

    def _addon(self, context: Context, inputs: Properties) -> "_Remote":
        return _Remote(connect(context, inputs), inputs["clusterId"], self.mark(context, inputs))


@dataclass(frozen=True)
class _Remote:
    client: Client
    cluster: str
    mark: str

    @property
    def id(self) -> str:
        return f"{self.cluster}/{_NAME}"

    @property
    def where(self) -> Json:
        return {"ClusterId": self.cluster, "AddonName": _NAME}

    def look(self) -> Json | None:
        found = self.client.find("DescribeAddon", self.where).get("Addons") or ()
        return next((each for each in found if each["AddonName"] == _NAME), None)

    def is_ours(self, live: Json) -> bool:
        return _values(live).get(_MARK) == self.mark

    def converge(self, inputs: Properties) -> None:
        placement, live = inputs["placement"], self._settle()
        if live and not self.is_ours(live):
            if live["Phase"] in _FAILED or _placement(live) != placement:
                raise ProviderError(
                    f"{self.cluster} has a qGPU add-on that this stack did not install "
                    f"({live['Phase']}, with {_placement(live)}); make it run with {placement} in "
                    "TKE's console, remove it there, or change software.qgpu.placement"
                )
            return
        # A failed install can only be removed. One that has run is kept for its pods' sake.
        if live and live["Phase"] == "InstallFailed":
            self.remove()
            live = None
        values = json.dumps({"config": {"priority": placement}, _MARK: self.mark})
        body = self.where | {"RawValues": base64.b64encode(values.encode()).decode()}
        if not live:
            self.client.change("InstallAddon", body, lambda: self.is_ours(self.look() or {}))
            self.client.context.record(self.id, inputs)
        elif live["Phase"] in _FAILED or _placement(live) != placement:
            self.client.change(
                "UpdateAddon", body | {"UpdateStrategy": "merge"}, lambda: self._took(placement)
            )
        self.client.wait(lambda: self._runs(placement), "the qGPU add-on to run")

    def remove(self) -> None:
        def going() -> bool:
            return not (live := self.look()) or live["Phase"] == "Terminating"

        if not going():
            self.client.change("DeleteAddon", self.where, going)
        self.client.wait(lambda: not self.look(), "the qGPU add-on to be removed")

    def _settle(self) -> Json | None:
        def settled() -> list[Json | None]:
            live = self.look()
            return [live] if not live or live["Phase"] in _SETTLED else []

        return self.client.wait(settled, "the qGPU add-on to finish its last change")[0]

    def _took(self, placement: str) -> bool:
        live = self.look()
        return live is not None and live["Phase"] not in _FAILED and _placement(live) == placement

    def _runs(self, placement: str) -> bool:
        if not (live := self.look()):
            return False
        if live["Phase"] in _FAILED:
            raise ProviderError(
                f"the qGPU add-on is {live['Phase']}: {live.get('Reason') or 'no cause is given'}. "
                "The next deployment tries again"
            )
        return live["Phase"] == "Succeeded" and _placement(live) == placement


def _values(live: Json) -> Json:
    try:
        values = json.loads(base64.b64decode(live.get("RawValues") or ""))
    except ValueError:
        return {}
    return values if isinstance(values, dict) else {}


def _placement(live: Json) -> str:
    return str((_values(live).get("config") or {}).get("priority") or "binpack")
