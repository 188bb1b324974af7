"""More tenants than Pulumi could pass as config."""

import collections
import json

import pytest
import yaml

from gpustack.stack.config_size import LIMIT
from tests.examples import example

pytestmark = [pytest.mark.engine, pytest.mark.full]


def test_two_thousand_tenants_preview_from_files(rehearse):
    tenant = {"labels": {"cost-centre": "machine-learning"}, "pools": {"t4": {"shares": 1}}}
    tenants = {f"team-{n}": tenant for n in range(2000)}
    assert len(json.dumps(tenants)) > LIMIT
    rehearsal = rehearse({**example("gke-timesharing"), "tenants": tenants})
    config = yaml.safe_load(rehearsal.project.stack_file.read_text())["config"]
    assert "gpustack:tenantFiles" in config

    steps = rehearsal.preview().changes
    kinds = collections.Counter(step["newState"]["type"].rpartition(":")[2] for step in steps)
    assert (kinds["Namespace"], kinds["ResourceQuota"]) == (2000, 2000)
