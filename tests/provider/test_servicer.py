import threading

import grpc
import pytest
from google.protobuf import empty_pb2, json_format, struct_pb2
from pulumi.runtime import rpc
from pulumi.runtime.proto import engine_pb2, status_pb2
from pulumi.runtime.proto import provider_pb2 as pb

from gpustack.provider import UNKNOWN, Created, Found, InputError, ProviderError, wait_until

URN = "urn:pulumi:dev::project::my:Component$toy:index:Vm::web::1"
plain = json_format.MessageToDict


def struct(**values):
    return json_format.ParseDict(values, struct_pb2.Struct())


def secret(value):
    return {rpc._special_sig_key: rpc._special_secret_sig, "value": value}


def create(provider, timeout=0, preview=False, **inputs):
    request = pb.CreateRequest(
        urn=URN, properties=struct(**inputs), timeout=timeout, preview=preview
    )
    return provider.Create(request, timeout=30)


def failure(call, *arguments, **options):
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments, **options)
    return caught.value


def partial_state(error):
    trailer = dict(error.trailing_metadata()).get("grpc-status-details-bin")
    if trailer is None:
        return None
    detail = pb.ErrorResourceInitFailed()
    assert status_pb2.Status.FromString(trailer).details[0].Unpack(detail)
    return detail


def test_secrets_arrive_plain_and_leave_secret(provider, vm):
    def make(context, inputs):
        assert inputs == {"login": {"password": "hunter2"}, "cpus": 2}
        assert (type(inputs["cpus"]), context.name) == (int, "web::1")
        url = f"https://root:{inputs['login']['password']}@vm"
        return Created("vm-1", inputs | {"token": "made-here", "copy": "hunter2", "url": url})

    vm.create = make
    response = create(provider, login={"password": secret("hunter2")}, cpus=2)
    assert plain(response.properties) == {
        "login": secret({"password": "hunter2"}),
        "token": secret("made-here"),
        "copy": secret("hunter2"),
        "url": secret("https://root:hunter2@vm"),
        "cpus": 2,
    }


def test_no_secret_reaches_a_log_or_an_error(provider, vm, engine):
    def make(context, inputs):
        context.record("vm-1", {"token": "made-here"})
        context.warn(f"using {context.config['key']}")
        raise ProviderError(f"refused {inputs['password']!r} and made-here")

    vm.create = make
    provider.Configure(pb.ConfigureRequest(args=struct(key=secret("api-key"))))
    error = failure(create, provider, password=secret("two\nlines"))
    assert error.details() == "refused '[secret]' and [secret]"
    assert [log.message for log in engine.logs] == ["using [secret]"]


def test_unknowns_pass_through_check_and_preview(provider, vm):
    seen = []
    vm.check = lambda context, old, inputs: seen.append(inputs) or inputs | {"cpus": 1}
    vm.create = None
    checked = provider.Check(pb.CheckRequest(urn=URN, news=struct(disks=[rpc.UNKNOWN])))
    assert seen == [{"disks": [UNKNOWN]}]
    assert plain(checked.inputs) == {"disks": [rpc.UNKNOWN], "cpus": 1}
    assert plain(create(provider, preview=True, zone=rpc.UNKNOWN)) == {
        "properties": {"zone": rpc.UNKNOWN}
    }


def test_the_preview_of_an_update_keeps_only_stable_outputs(provider):
    olds = struct(address="10.0.0.1", uptime=5, cpus=1)
    response = provider.Update(
        pb.UpdateRequest(urn=URN, id="vm-1", olds=olds, news=struct(cpus=2), preview=True)
    )
    assert plain(response.properties) == {"address": "10.0.0.1", "cpus": 2}


def test_check_reports_every_fault_and_warns_once(provider, vm, engine):
    def check(context, old, inputs):
        context.warn("the VM will restart")
        context.info("the disk is thin")
        raise InputError({"cpus": "must be even", "zone": "is missing"})

    vm.check = check
    for _ in range(2):
        failures = provider.Check(pb.CheckRequest(urn=URN)).failures
    assert {f.property: f.reason for f in failures} == {
        "cpus": "must be even",
        "zone": "is missing",
    }
    assert [(log.severity, log.message, log.urn, log.ephemeral) for log in engine.logs] == [
        (engine_pb2.WARNING, "the VM will restart", URN, False),
        (engine_pb2.INFO, "the disk is thin", URN, False),
    ]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {}),
        ({"zone": secret("a"), "note": None}, {}),
        ({"cpus": 2}, {"cpus": "UPDATE"}),
        ({"cpus": True}, {"cpus": "UPDATE"}),
        ({"zone": "b"}, {"zone": "UPDATE_REPLACE"}),
        ({"zone": None}, {"zone": "DELETE_REPLACE"}),
        ({"zone": rpc.UNKNOWN}, {"zone": "UPDATE_REPLACE"}),
        ({"disks": [{"type": "ssd", "size": 2}]}, {"disks[0].size": "UPDATE"}),
        ({"disks": [{"type": "hdd", "size": 1}]}, {"disks[0].type": "UPDATE_REPLACE"}),
        ({"disks": rpc.UNKNOWN}, {"disks": "UPDATE_REPLACE"}),
        ({"labels": {"a.b/c": "d"}}, {'labels["a.b/c"]': "ADD"}),
    ],
)
def test_diff(provider, vm, change, expected):
    vm.delete_before_replace = True
    old = {"zone": "a", "cpus": 1, "disks": [{"type": "ssd", "size": 1}], "labels": {}}
    diff = provider.Diff(
        pb.DiffRequest(urn=URN, id="vm-1", old_inputs=struct(**old), news=struct(**old | change))
    )
    kinds = {path: pb.PropertyDiff.Kind.Name(d.kind) for path, d in diff.detailedDiff.items()}
    assert kinds == expected
    assert diff.changes == (diff.DIFF_SOME if expected else diff.DIFF_NONE)
    replaces = any(kind.endswith("REPLACE") for kind in expected.values())
    assert diff.replaces == (list(change) if replaces else [])
    assert diff.deleteBeforeReplace == replaces


def test_new_provider_settings_replace_nothing(provider):
    diff = provider.DiffConfig(pb.DiffRequest(old_inputs=struct(key="a"), news=struct(key="b")))
    assert (diff.diffs, diff.replaces) == (["key"], [])


def test_read_tells_drift_and_absence(provider, vm):
    request = pb.ReadRequest(urn=URN, id="vm-1", inputs=struct(cpus=1))
    assert plain(provider.Read(request).inputs) == {"cpus": 1}
    vm.read = lambda *_: Found({"cpus": 4}, {"cpus": 4})
    assert plain(provider.Read(request).inputs) == {"cpus": 4}
    vm.read = lambda *_: None
    assert provider.Read(request).id == ""


def test_an_expected_error_is_one_message_and_a_bug_is_a_traceback(provider, vm):
    def refuse(context, inputs):
        raise ProviderError("no capacity in zone a")

    vm.create = refuse
    error = failure(create, provider)
    assert (error.details(), partial_state(error)) == ("no capacity in zone a", None)
    vm.create = lambda context, inputs: inputs["zone"]
    assert "Traceback" in failure(create, provider).details()


def test_an_unknown_type_lists_the_known_ones(provider):
    error = failure(provider.Check, pb.CheckRequest(urn=URN.replace(":Vm", ":Disk")))
    assert error.details().endswith("has no resource type toy:index:Disk; it has toy:index:Vm")


def test_functions(provider, functions):
    functions["toy:index:double"] = lambda context, arguments: {"n": arguments["n"] * 2}
    request = pb.InvokeRequest(tok="toy:index:double", args=struct(n=2))
    assert plain(provider.Invoke(request)) == {"return": {"n": 4}}


@pytest.fixture
def waiting(vm):
    """Makes `create` wait for ever. The event is set once it does."""
    started = threading.Event()

    def make(context, inputs):
        context.record("vm-1", {"token": "made-here"})
        wait_until(context, started.set, "an address")

    vm.create = make
    return started


@pytest.mark.usefixtures("waiting")
def test_a_deadline_leaves_partial_state(provider):
    error = failure(create, provider, timeout=0.05, password=secret("hunter2"))
    assert error.details().startswith("timed out after 0.05 s waiting for an address")
    state = partial_state(error)
    assert (state.id, state.reasons) == ("vm-1", [error.details()])
    assert plain(state.properties) == {"token": secret("made-here")}
    assert plain(state.inputs) == {"password": secret("hunter2")}


def test_cancel_ends_a_wait_and_leaves_partial_state(provider, engine, waiting):
    call = provider.Create.future(pb.CreateRequest(urn=URN), timeout=30)
    assert waiting.wait(30)
    provider.Cancel(empty_pb2.Empty())
    assert call.exception().details() == "cancelled while waiting for an address"
    assert partial_state(call.exception()).id == "vm-1"
    assert [(log.message, log.ephemeral) for log in engine.logs] == [
        ("waiting for an address", True)
    ]


def test_a_forced_replacement_never_deletes_what_it_adopted(provider, vm, engine):
    def make(context, inputs):
        context.adopt("vm-1", {})
        return Created("vm-1", {})

    deleted = []
    vm.create, vm.delete = make, lambda context, id, *_: deleted.append(id)
    create(provider)
    for id in ("vm-0", "vm-1"):
        provider.Delete(pb.DeleteRequest(urn=URN, id=id))
    assert deleted == ["vm-0"]
    assert engine.logs[-1].message.startswith("kept vm-1")
