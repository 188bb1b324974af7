"""What the plan says of vcuda."""

import pytest

from gpustack.software.vcuda.software import SOFTWARE
from tests.examples import example, found, report
from tests.software.gpu_operator.support import INSTALLER
from tests.software.vcuda.support import IMAGES, pool, settings

CORE, MEMORY = "tencent.com/vcuda-core", "tencent.com/vcuda-memory"
CGROUP = {"nodeConfig": {"linuxNodeConfig": {"cgroupMode": "CGROUP_MODE_V2"}}}


def test_a_t4_is_100_cores_and_58_pages():
    planned = report(example("gke-vcuda"))
    assert list(planned.findings) == []
    assert planned.plan.pools["t4"].offer.per_node == {CORE: 100, MEMORY: 58}


@pytest.mark.parametrize(
    ("changes", "path", "code"),
    [
        ({"cluster.kubernetesVersion": "1.33"}, "pools.t4.sharing", "vcuda-nodes"),
        ({"cluster.kubernetesVersion": None}, "pools.t4.sharing", "vcuda-nodes"),
        ({"cluster.releaseChannel": "stable"}, "pools.t4.sharing", "vcuda-nodes"),
        (
            {"pools.t4.machineType": "g2-standard-4", "pools.t4.gpu": "L4"},
            "pools.t4.sharing",
            "sharing",
        ),
        ({"software": None}, "software.vcuda.images.manager", "missing"),
        ({"software.vcuda.images.admission": None}, "software.vcuda.images.admission", "missing"),
    ],
)
def test_what_cannot_work_points_to_hami(changes, path, code):
    errors = [each for each in report(example("gke-vcuda", changes)).findings if each.is_error]
    assert (path, code) in [(each.path, each.code) for each in errors]
    assert all("mode: hami" in each.fix for each in errors)


@pytest.mark.parametrize(
    ("path", "value", "code"),
    [
        ("software.vcuda.images.manager", "two words", "invalid"),
        ("software.vcuda.images.manager", "me:secret@example.com/manager", "secret-in-spec"),
        ("software.vcuda.runtimeSocket", "/run/a.sock --v=9", "invalid"),
        ("software.vcuda.namespace", "kube-system", "reserved"),
        ("software.vcuda.images.manager", f"manager@sha256:{'0' * 64}", None),
        ("pools.t4.nodes", {"min": 0, "max": 2}, "vcuda-scaling"),
    ],
)
def test_a_setting_is_checked(path, value, code):
    assert found("gke-vcuda", {path: value}).get(path) == code


def test_only_a_vcuda_pool_has_its_cgroup_mode_derived():
    changes = {"pools.t4.overrides": CGROUP}
    assert list(found("gke-vcuda", changes).values()) == ["derived"]
    assert "derived" not in found("gke-timesharing", changes).values()


@pytest.mark.parametrize(
    ("facts", "codes"),
    [
        ({"cgroup": 2}, ["vcuda-nodes"]),
        ({"has_driver": False}, ["driver"]),
        ({"has_driver": False, "installer": INSTALLER}, []),
    ],
)
def test_known_facts_decide(facts, codes):
    planned = SOFTWARE.plan([pool(**facts)], settings())
    assert [each.code for each in planned.findings] == codes
    assert ("a" in planned.offers) == (not codes)


def test_unknown_nodes_are_not_refused():
    unknown = pool(kubernetes=None, containerd=None, cgroup=None, has_driver=None)
    planned = SOFTWARE.plan([unknown], settings())
    assert [(each.level, each.path) for each in planned.findings] == [
        ("warning", "software.vcuda.images.scheduler"),
        ("warning", "pools.a.sharing"),
    ]
    assert "a" in planned.offers


def test_every_pulled_image_is_listed():
    planned = SOFTWARE.plan([pool(installer=INSTALLER)], settings("example.com/team"))
    assert {each.source: each.used for each in planned.artifacts} == {
        **{image: image for image in IMAGES.values()},
        "gcr.io/example/helper:1": "example.com/team/example/helper:1",
        "registry.k8s.io/kube-scheduler:v1.31.0": "example.com/team/kube-scheduler:v1.31.0",
    }
