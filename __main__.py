"""The Pulumi program. Each stack's cluster, pools and tenants are in `stacks/`."""

import gpustack

gpustack.run()
