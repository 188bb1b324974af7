import pytest
import yaml

from gpustack.sandbox.project import Project, stack_config


def load(path):
    return yaml.safe_load(path.read_text())


@pytest.mark.slow
@pytest.mark.parametrize(
    "tenants",
    [
        {f"tenant-{n}": {"pools": {"t4": {"shares": 1}}, "cpu": "1"} for n in range(3000)},
        {"a": {"labels": {"secure": "true"}}},
    ],
    ids=["too many", "look like a secret"],
)
def test_tenants_that_pulumi_cannot_pass_go_to_a_file(tmp_path, tenants):
    project = Project(tmp_path, "big")
    project.write_config(stack_config({"tenants": tenants}))

    config = load(project.stack_file)["config"]
    (file,) = config["gpustack:tenantFiles"]
    assert "gpustack:tenants" not in config
    assert load(tmp_path / file) == tenants


def test_a_new_description_replaces_the_old_and_keeps_the_salt(tmp_path):
    project = Project(tmp_path, "dev")
    project.stack_file.write_text("encryptionsalt: v1:abc\nconfig: {old: 1}\n")
    project.write_config({"gpustack:tenants": {"a": {}}})

    expected = {"encryptionsalt": "v1:abc", "config": {"gpustack:tenants": {"a": {}}}}
    assert load(project.stack_file) == expected


def test_any_file_name_gives_a_stack_name(tmp_path):
    assert Project(tmp_path, "my stack/ü").stack == "my-stack--"
