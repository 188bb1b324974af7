# One RTX 2080 Ti on VNG Cloud, shared by four pods.
# Credentials: GRN_ACCESS_KEY_ID and GRN_SECRET_ACCESS_KEY.
config:
  gpustack:cluster:
    platform: vks
    name: gpu-dev                 # 5 to 20 characters
    location: HCM-3
    zones: [HCM03-1A]             # the subnet's zone
    kubernetesVersion: "1.30"
    network: net-00000000-0000-0000-0000-000000000000           # replace
    subnets: [sub-00000000-0000-0000-0000-000000000000]         # replace
    sshKey: ssh-00000000-0000-0000-0000-000000000000            # replace
    disk: {type: vtype-00000000-0000-0000-0000-000000000000}    # replace
  gpustack:pools:
    rtx-2080ti:                   # 5 to 15 characters
      machineType: g1-standard-4x16-1rtx2080ti
      nodes: 1
      sharing: {mode: time-slicing, clients: 4}
  gpustack:software:
    operator:
      chart: oci://vcr.vngcloud.vn/81-vks-public/vks-helm-charts/gpu-operator
      version: v24.3.0
  gpustack:tenants:
    team-a: {pools: {rtx-2080ti: {shares: 2}}}
    team-b: {pools: {rtx-2080ti: {shares: 2}}}
