"""What every action shares: waiting, tasks, and a VM's record."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from . import collector, inventory
from .client import VCenter
from .errors import CancelledError, DeadlineError, NotFoundError, VsphereError
from .model import Vm
from .records import VM_KEY, Attachment
from .request import Clone
from .sdk import vim, vmodl
from .steps import Step

T = TypeVar("T")

GONE = (NotFoundError, vmodl.fault.ManagedObjectNotFound)
"""How a deleted object shows: inside a wait, and outside one."""

_REPORT_EVERY = 30
_ENDED = ("success", "error")


@dataclass
class Run:
    vcenter: VCenter
    progress: Callable[[str], None]
    cancelled: Callable[[], bool]
    clones: dict[str, str] = field(default_factory=dict)
    """Ids, by name."""
    at_risk: dict[str, str] = field(default_factory=dict)
    """What to say of a host or VM, by id, should vCenter stop answering now."""
    going_down: set[str] = field(default_factory=set)
    """The ids of the VMs whose guests may have been told to shut down, and are not off yet."""

    def check_cancelled(self) -> None:
        if self.cancelled():
            raise CancelledError("it was cancelled")

    def wait(self, what: str, timeout: float, look: Callable[[], T | None]) -> T:
        """Returns the first true thing that `look` gives."""
        start = reported = time.monotonic()
        pause = self.vcenter.timeouts.poll / 16
        while not (result := self.vcenter.attempt(look)):
            self.check_cancelled()
            now = time.monotonic()
            if now - start > timeout:
                raise DeadlineError(f"waited {timeout:g} s in vain for {what}")
            if now - reported > _REPORT_EVERY:
                self.progress(f"Still waiting for {what}.")
                reported = now
            time.sleep(pause)
            pause = min(pause * 2, self.vcenter.timeouts.poll)
        return result

    def finish(self, task: Any, timeout: float | None = None) -> Any:
        """Waits for a task. pyvmomi's `WaitForTask` would wait for ever on a silent one."""

        def ended() -> Any:
            info = collector.read(self.vcenter, task, ["info"])["info"]
            return info if info.state in _ENDED else None

        info = self.wait(f"the task {task._moId}", timeout or self.vcenter.timeouts.task, ended)
        if info.state == "error":
            raise info.error
        return info.result

    def tasks(self, entity: Any) -> list[Any]:
        """The `TaskInfo` of the entity's recent tasks."""
        return self._of_tasks(entity, "info")

    def _of_tasks(self, entity: Any, path: str) -> list[Any]:
        tasks = collector.read(self.vcenter, entity, ["recentTask"]).get("recentTask", ())
        return [found[path] for found in collector.read_many(self.vcenter, tasks, [path])]

    def settle(self, entity: Any) -> None:
        """Waits for tasks that a killed process, or a call whose answer was lost, left running."""
        self.wait(
            f"earlier tasks on {entity._moId}",
            self.vcenter.timeouts.task,
            lambda: all(state in _ENDED for state in self._of_tasks(entity, "info.state")),
        )

    def vm_ref(self, id: str) -> Any:
        return self.vcenter.ref(vim.VirtualMachine, id)

    def find_clone(self, clone: Clone) -> str | None:
        if clone.name not in self.clones:
            for vm in inventory.read_inventory(self.vcenter).marked(clone.mark):
                if vm.name == clone.name:
                    self.clones[vm.name] = vm.id
        return self.clones.get(clone.name)

    def vm(self, step: Step) -> Vm:
        """The step's VM as it is now."""
        id = self.find_clone(step.vm) if isinstance(step.vm, Clone) else step.vm
        if not id:
            raise VsphereError("the clone is gone")
        self.settle(self.vm_ref(id))
        vm = inventory.read_vm(self.vcenter, id)
        record = vm.attachment
        if record and step.owner and record.owner != step.owner:
            raise VsphereError(f"VM {vm.name} has meanwhile been taken by {record.owner!r}")
        if record and record.busy and record.start:
            self.at_risk[vm.id] = f"VM {vm.name} may still be powered off."
        return vm

    def recorded(self, step: Step) -> tuple[Vm, Attachment]:
        vm = self.vm(step)
        if not vm.attachment:
            raise VsphereError(f"VM {vm.name} has no record, so the plan is out of date")
        return vm, vm.attachment

    def write(
        self,
        vm: Vm,
        record: Attachment | None,
        settings: Mapping[str, str] | None = None,
        **changes: Any,
    ) -> Vm:
        """Changes the VM and its record as one, unless someone has changed it since it was read."""
        values = {**(settings or {}), VM_KEY: record.dump() if record else ""}
        spec = vim.vm.ConfigSpec(
            changeVersion=vm.change_version, extraConfig=options(values), **changes
        )
        self.finish(self.vm_ref(vm.id).ReconfigVM_Task(spec))
        return inventory.read_vm(self.vcenter, vm.id)

    def shut_down(self, id: str) -> None:
        """Not to be cancelled: a guest that is going down cannot be started until it is off."""
        asked = False
        name = self.vcenter.attempt(lambda: inventory.read_vm(self.vcenter, id).name)

        def off() -> bool:
            nonlocal asked
            vm = inventory.read_vm(self.vcenter, id)
            # Tools is down while a guest boots, and once it has begun to shut down.
            if vm.running and vm.tools_running and not asked:
                self.at_risk[id] = f"VM {vm.name} may still be powered off."
                was_going = id in self.going_down
                self.going_down.add(id)
                try:
                    self.vm_ref(id).ShutdownGuest()
                    asked = True
                except vmodl.MethodFault as fault:
                    if not was_going:
                        self.going_down.discard(id)
                    if not isinstance(fault, vim.fault.ToolsUnavailable):
                        raise
            return vm.power == "poweredOff"

        what = f"VM {name} to shut down, which may yet leave it powered off"
        try:
            replace(self, cancelled=lambda: False).wait(what, self.vcenter.timeouts.shutdown, off)
        except DeadlineError:
            self.going_down.discard(id)
            raise
        self.going_down.discard(id)

    def power_on(self, id: str) -> bool:
        """Tells whether the VM was off."""
        if id in self.going_down:  # It would look as if it ran, and go off later.
            self.shut_down(id)
        self.settle(self.vm_ref(id))
        if was_off := not inventory.read_vm(self.vcenter, id).running:
            self.finish(self.vm_ref(id).PowerOnVM_Task())
        self.at_risk.pop(id, None)
        return was_off


def options(values: Mapping[str, str]) -> list[Any]:
    """Advanced settings. An empty value removes its key."""
    return [vim.option.OptionValue(key=key, value=value) for key, value in values.items()]
