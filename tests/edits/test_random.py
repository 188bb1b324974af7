"""Seeded sequences of edits to one live stack, with the four rules checked after each."""

import collections
import copy
import functools
import random

import pytest

from tests.edits.live_stack import (
    GPU,
    LAB,
    OWN,
    WAYS,
    LiveStack,
    by_namespace,
    delete,
    enforcement_of,
    patch,
    tenant,
)
from tests.examples import changed, report
from tests.repeats import in_full

pytestmark = pytest.mark.engine

# Few names for both, so that edits often meet a name or a namespace that is or was in use.
NAMES = [f"t{number}" for number in range(8)]
NODES = ["n1", "n2", "n3"]
START = changed(
    LAB,
    {
        "pools.t4.nodeNames": ["n1", "n2"],
        "tenants": {
            "t0": tenant(protect=False),
            "t1": tenant(create=False, protect=False),
            "t2": tenant(namespace="t3"),
        },
    },
)


def _any(rng, sections):
    return rng.choice(sorted(sections["tenants"]))


def _toggle(spec, key, value):
    if spec.pop(key, None) is None:
        spec[key] = value


def add(rng, sections):
    spec = tenant(rng.randint(0, 4), namespace=rng.choice(NAMES))
    spec |= {key: False for key in ("create", "protect") if rng.random() < 0.6}
    sections["tenants"].setdefault(rng.choice(NAMES), spec)


def remove(rng, sections):
    if len(sections["tenants"]) > 1:
        del sections["tenants"][_any(rng, sections)]


def rename(rng, sections):
    """Most keep their namespace. The others are slips."""
    name, tenants = _any(rng, sections), sections["tenants"]
    if (other := rng.choice(NAMES)) not in tenants:
        tenants[other] = {
            **({"namespace": name} if rng.random() < 0.8 else {}),
            **tenants.pop(name),
        }


def swap(rng, sections):
    """Two tenants trade namespaces, with or without what they say about them."""
    tenants = sections["tenants"]
    one, other = _any(rng, sections), _any(rng, sections)
    places = [tenants[name].get("namespace", name) for name in (one, other)]
    if rng.random() < 0.5:
        tenants[one], tenants[other] = tenants[other], tenants[one]
    tenants[other]["namespace"], tenants[one]["namespace"] = places


def create(rng, sections):
    _toggle(sections["tenants"][_any(rng, sections)], "create", False)


def protect(rng, sections):
    whole = rng.random() < 0.2
    part = sections["cluster"] if whole else sections["tenants"][_any(rng, sections)]
    _toggle(part, "protect", False)


def namespace(rng, sections):
    sections["tenants"][_any(rng, sections)]["namespace"] = rng.choice(NAMES)


def enforcement(rng, sections):
    whole = rng.random() < 0.3
    part = sections["cluster"] if whole else sections["tenants"][_any(rng, sections)]
    _toggle(part, "enforcement", rng.choice(["warn", "observe", "deny"]))


def grants(rng, sections):
    spec = sections["tenants"][_any(rng, sections)]
    pools = [name for name in sections["pools"] if rng.random() < 0.7]
    spec["pools"] = {name: {"shares": rng.randint(0, 4)} for name in pools}
    _toggle(spec, "access", tenant()["access"])


def pools(rng, sections):
    """Deals the nodes out anew: to the first pool, to a second one, or to none."""
    first, *others = rng.sample(NODES, len(NODES))
    dealt = collections.defaultdict(list, t4=[first])
    second = rng.choice(["more", "other"])
    for node in others:
        dealt[rng.choice(["t4", second, None])].append(node)
    dealt.pop(None, None)
    like = LAB["pools"]["t4"]
    sections["pools"] = {name: {**like, "nodeNames": sorted(dealt[name])} for name in dealt}


EDITS = [add, add, remove, rename, swap, create, protect, namespace, enforcement, grants, pools]


def queues(rng, sections):
    """Off, they take along the keys that need them."""
    _toggle(sections, "queues", {})
    for spec in sections["tenants"].values():
        _unqueue(spec)


def queue(rng, sections):
    spec = sections["tenants"][_any(rng, sections)]
    _toggle(spec, "queue", False)
    _unqueue(spec)


def _unqueue(spec):
    for key in ("department", "weight", "maxRuntime"):
        spec.pop(key, None)
    for grant in spec["pools"].values():
        grant.pop("guaranteed", None)


def share(rng, sections):
    spec = sections["tenants"][_any(rng, sections)]
    values = {"weight": 2.5, "maxRuntime": "90m", "priorityClasses": ["mine"]}
    _toggle(spec, *rng.choice(sorted(values.items())))
    for grant in spec["pools"].values():
        grant["guaranteed"] = rng.randint(0, 2)


def departments(rng, sections):
    """Makes them anew, often under other names, and with other priorities."""
    names = rng.sample(["d0", "d1", "d2"], rng.randint(0, 2))
    grant = {"shares": rng.randint(2, 8), **rng.choice([{}, {"guaranteed": 2}])}
    sections["queues"] = {
        "departments": {name: {"pools": {"t4": grant}} for name in names},
        "priorities": rng.sample(["low", "normal", "high", "urgent"], rng.randint(0, 3)),
    }
    for spec in sections["tenants"].values():
        spec.pop("department", None)
        if names and spec.get("queue", True) and rng.random() < 0.6:
            spec["department"] = rng.choice(names)


def kueue(rng, sections):
    _toggle(sections, "software", {"kueue": {"values": {"controllerManager": {"replicas": 2}}}})


QUEUE_EDITS = [*EDITS, queues, queue, queue, share, share, departments, departments, kueue]


def distribution(rng, sections):
    _toggle(
        sections["cluster"], "distribution", rng.choice(["k3s", "k0s", "microk8s", "eks", "aks"])
    )


def nodes(rng, sections):
    values = {"devicePlugin": "external", "hasDriver": True, "image": "ubuntu"}
    _toggle(
        sections["pools"][rng.choice(sorted(sections["pools"]))],
        *rng.choice(sorted(values.items())),
    )


def observe(rng, sections):
    whole = rng.random() < 0.5
    part = sections["cluster"] if whole else sections["tenants"][_any(rng, sections)]
    part["enforcement"] = "deny" if part.get("enforcement") == "observe" else "observe"


ADOPTION_EDITS = [*EDITS, distribution, distribution, nodes, nodes, nodes, observe, observe]


def next_edit(rng, sections, edits):
    """One to three edits at once, which together pass `gpustack plan`."""
    while True:
        new = copy.deepcopy(sections)
        chosen = rng.choices(edits, k=rng.choice([1, 2, 2, 3]))
        for edit in chosen:
            edit(rng, new)
        for spec in new["tenants"].values():
            spec["pools"] = {name: n for name, n in spec["pools"].items() if name in new["pools"]}
            spec.pop("defaultPool", None)
            if len(spec["pools"]) > 1:
                spec["defaultPool"] = min(spec["pools"])
        if new != sections and not report(new).has_errors:
            return "+".join(edit.__name__ for edit in chosen), new


def annotate(rng, sections):
    spec = sections["tenants"][_any(rng, sections)]
    keys = rng.sample(["a", "b", "c"], rng.randint(0, 2))
    spec["annotations"] = {f"{OWN}{key}": rng.choice(["", "x", "a: ${b}\n"]) for key in keys}


def reprice(rng, sections):
    _toggle(sections["pools"][rng.choice(sorted(sections["pools"]))], "price", rng.random())
    _toggle(sections["cluster"], "currency", "EUR")


def in_layers(rng, sections):
    """The same description, with its tenants' keys dealt out to defaults and overrides."""
    sections = copy.deepcopy(sections)
    tenants, overrides = sections["tenants"], {"gone": None}
    default = {"access": {"view": ["user:bob"]}, "pools": {"none": {"shares": 1, "optional": True}}}
    for name, spec in tenants.items():
        movable = sorted(spec.keys() - {"create", "namespace"})
        moved = {key: spec.pop(key) for key in movable if rng.random() < 0.5}
        has_access = "access" in spec | moved
        overrides[name] = moved | {
            "access": moved.get("access", {}) | {"view": None} if has_access else None
        }
    tenants["gone"] = tenant()
    return sections | {"tenantDefaults": default, "tenantOverrides": overrides}


def by_hand(rng, sections):
    name, (_, spec) = rng.choice(sorted(by_namespace(sections).items()))
    enforced = enforcement_of(spec, sections)
    node = rng.choice(sections["pools"]["t4"]["nodeNames"])

    def marked(**metadata):
        return patch("Namespace", None, name, {"metadata": metadata})

    def limited(**hard):
        return patch("ResourceQuota", name, "gpustack", {"spec": {"hard": hard}})

    if "queues" in sections and spec.get("queue", True) and enforced != "observe":
        return rng.choice(
            [
                marked(labels={"gpustack/queued": None}),
                patch("ClusterQueue", None, f"gpustack-{name}", {"spec": {"cohortName": "alone"}}),
                patch("ClusterQueue", None, f"gpustack-{name}", {"spec": {"stopPolicy": "Hold"}}),
                delete("LocalQueue", name, "default"),
            ]
        )
    command = rng.choice(
        [
            limited(**{f"requests.{GPU}": "99"}),
            limited(
                **{
                    "requests.gpustack/nothing"
                    if enforced == "observe"
                    else f"requests.{GPU}": None
                }
            ),
            limited(pods="0"),
            delete("ResourceQuota", name, "gpustack"),
            marked(labels={"gpustack/enforcement": "deny" if enforced == "warn" else "warn"}),
            marked(labels={"gpustack/tenant": None}),
            marked(annotations={"gpustack/pools": "t4,more,other,stolen"}),
            patch("Node", None, node, {"metadata": {"labels": {"gpustack/pool": None}}}),
            delete("ValidatingAdmissionPolicyBinding", None, "gpustack-tenant-pods-deny"),
        ]
    )
    by_another_tool = "patch" in command and rng.random() < 0.5
    return (*command, "--field-manager=k9s") if by_another_tool else command


def _named(sections):
    return {node for pool in sections["pools"].values() for node in pool["nodeNames"]}


@pytest.mark.parametrize("way", in_full(WAYS, but=["resources"]))
@pytest.mark.parametrize(
    ("seed", "count", "edits"),
    [
        pytest.param(11, 4, EDITS, id="few"),
        pytest.param(1, 200, EDITS, marks=pytest.mark.full(longest=True), id="many"),
        pytest.param(2, 30, QUEUE_EDITS, marks=pytest.mark.full(longest=True), id="queued"),
        pytest.param(3, 25, ADOPTION_EDITS, marks=pytest.mark.full(longest=True), id="adopted"),
    ],
)
def test_the_rules_hold_after_every_edit(rehearse, seed, count, edits, way):
    rng, seen = random.Random(seed), collections.Counter()
    style = random.Random(-seed)
    start = changed(START | {"queues": {}} if queues in edits else START, WAYS[way])
    stack = LiveStack(rehearse(start), start)
    stack.rehearsal.up()
    joined, pooled, plugins = _named(START), _named(START), {}
    for number in range(count):
        if rng.random() < 0.15:
            command = by_hand(rng, stack.sections)
            print(number, "by hand", command, flush=True)
            stack.edit_by_hand(command)
            seen["by hand"] += 1
            continue
        kinds, new = next_edit(rng, stack.sections, edits)
        annotate(style, new)
        reprice(style, new)
        spelling = style.choice([dict, functools.partial(in_layers, style)])
        print(number, kinds, new, flush=True)
        seen["deployed" if stack.edit(new, spelling) else "refused"] += 1
        # A node that only refused edits have named is somebody else's, and must keep its GPUs.
        joined |= _named(new)
        pooled |= _named(stack.sections)
        # So is one that leaves a pool with a device plugin of its own.
        for pool in stack.sections["pools"].values():
            plugins |= dict.fromkeys(pool["nodeNames"], pool.get("devicePlugin"))
        offering = _named(stack.sections) | (joined - pooled) | set(filter(plugins.get, plugins))
        assert stack.offering_nodes(offering) == offering, "the wrong nodes offer GPUs"
    print(dict(seen))
    assert seen.keys() == {"by hand", "deployed", "refused"}
    stack.assert_settled()
