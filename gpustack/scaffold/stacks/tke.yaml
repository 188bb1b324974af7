# One T4 on Tencent Kubernetes Engine, divided by qGPU.
# Credentials: TENCENTCLOUD_SECRET_ID and TENCENTCLOUD_SECRET_KEY.
config:
  gpustack:cluster:
    platform: tke
    name: gpu-dev
    location: ap-singapore
    kubernetesVersion: "1.30"
    network: vpc-example1         # replace
    subnets: [subnet-example1]    # replace
    securityGroups: [sg-example1] # replace
    podRange: 172.16.0.0/16       # must not overlap the VPC
    endpoint: private             # Pulumi runs inside the VPC; or public
  gpustack:pools:
    t4:
      machineType: GN7.2XLARGE32
      nodes: 1
      driver: "525.89.02"
      sharing: {mode: qgpu, isolation: fixed-share}
  gpustack:tenants:
    team-a: {pools: {t4: {gpuPercent: 50, gpuMemory: 7Gi}}}
    team-b: {pools: {t4: {gpuPercent: 50, gpuMemory: 7Gi}}}
