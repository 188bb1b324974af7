import pytest

from gpustack.provider import UNKNOWN, Context, diff_inputs

CONTEXT = Context("urn:pulumi:dev::project::toy:index:Vm::web")
INPUTS = {"zone": "a", "cpus": 1, "disks": [{"type": "ssd", "size": 1}, {"size": 1}]}


def test_the_mark_is_a_stored_format(vm):
    assert vm.mark(CONTEXT, INPUTS) == "c8fe766136fdc49af48ba99631c38a3c"


def test_each_urn_has_its_own_mark(vm):
    assert vm.mark(Context(CONTEXT.urn.replace("dev", "prod")), INPUTS) != vm.mark(CONTEXT, INPUTS)


@pytest.mark.parametrize(
    "change",
    [
        {"cpus": 2},
        {"zone": "b"},
        {"zone": None},
        {"disks": [{"type": "ssd", "size": 2}, {"size": 1, "type": None}]},
        {"disks": [{"size": 1}, {"type": "ssd", "size": 1}]},
    ],
)
def test_the_mark_changes_with_a_replacement(vm, change):
    replaces = any(c.replaces for c in diff_inputs(INPUTS, INPUTS | change, vm.replace_on))
    assert (vm.mark(CONTEXT, INPUTS | change) != vm.mark(CONTEXT, INPUTS)) == replaces


def test_unknown_inputs_have_no_mark(vm):
    with pytest.raises(ValueError, match="known inputs"):
        vm.mark(CONTEXT, {"disks": UNKNOWN})
