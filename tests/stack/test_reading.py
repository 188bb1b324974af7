import textwrap

import pytest

from gpustack.stack import yaml_reader
from gpustack.stack.files import find_stack
from gpustack.stack.report import report_on
from tests.examples import ROOT

CLEAN = (ROOT / "stacks/Pulumi.gke-timesharing.yaml").read_text()
END = CLEAN.count("\n") + 1


@pytest.fixture
def read(tmp_path):
    def read(text, **files):
        for name, content in files.items():
            (tmp_path / f"{name}.yaml").write_text(textwrap.dedent(content))
        (tmp_path / "Pulumi.test.yaml").write_text(text)
        return report_on(find_stack(str(tmp_path / "Pulumi.test.yaml")))

    return read


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("yes", "yes"),
        ("off", "off"),
        ("1.30", 1.3),
        ("1.0", 1),
        ("0123", 83),
        ("089", 89),
        ("1e3", 1000),
        ("1_000", 1000),
        ("12:30", "12:30"),
        ("535.104.05", "535.104.05"),
        ("'1.30'", "1.30"),
        ("!!str 7", "7"),
        ("~", None),
    ],
)
def test_scalars_mean_what_they_mean_to_pulumi(text, value):
    found = yaml_reader.parse(f"key: {text}".encode()).data["key"]
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("gpustack:", ""),
        ("machineType", "machine_type"),
        ("time-slicing", "TIME_SHARING"),
        ("platform: gke", "Platform: GKE"),
        ("config:", "config:\n  other:tenants: {a: 1}\n  gcp:credentials: {secure: abc}"),
        ("{cpu: 1, pools", "{<<: {cpu: 1}, pools"),
    ],
)
def test_other_spellings_mean_the_same(read, old, new):
    assert read(CLEAN.replace(old, new)).spec == read(CLEAN).spec is not None


@pytest.mark.parametrize(
    ("more", "code", "said"),
    [
        ("  gpustack:tenant: {}", "unknown-key", "write gpustack:tenants"),
        ("  gpustak:software: {}", "unknown-key", "write gpustack:software"),
        ("gpustack:software: {}", "unknown-key", "under config:"),
        ("  tenants: {}", "duplicate", "at random"),
        ("    tenant-a: {}", "duplicate", "also on line 20"),
        ("    c: {cpu: {secure: abc}}", "secret-in-spec", "secret"),
        ("    c: {cpus: 1}", "unknown-key", "write cpu"),
        ("    Team C: {}", "invalid", "not a valid name"),
        ("\tc: {}", "unreadable", "tab"),
        ("    c: *nowhere", "unreadable", "no anchor"),
        ("  tenantFiles: [none/*.yaml]", "unreadable", "matches no file"),
    ],
)
def test_a_fault_is_named_on_its_line(read, more, code, said):
    (finding,) = read(f"{CLEAN}{more}\n").findings
    assert (finding.code, finding.line) == (code, END)
    assert said in str(finding)


def test_a_bad_key_does_not_hide_the_rules_of_its_pool(read):
    text = CLEAN.replace("n1-standard-4", "e2-medium").replace("nodes: 1", "node: 1")
    assert [each.path for each in read(text).findings] == ["pools.t4.machineType", "pools.t4.node"]


def test_a_misspelt_required_key_is_one_finding(read):
    (finding,) = read(CLEAN.replace("machineType", "machinetyp")).findings
    assert finding.fix == "write machineType"


def test_tenant_files_add_tenants_and_keep_their_own_lines(read):
    stack = f"{CLEAN}  gpustack:tenantFiles: [team*.yaml]\n"
    assert "c" in read(stack, team1="c: {pools: {t4: {shares: 1}}}", team2="").spec.tenants
    twice, unknown = read(stack, team2="c:\nd:\n  pools: {t5: {shares: 1}}").findings
    assert twice.message.endswith("team1.yaml:1")
    assert unknown.place.endswith("team2.yaml:3")
