# One node of a cluster made elsewhere, whose T4 is shared by four pods.
# Credentials: the kubeconfig's.
config:
  gpustack:cluster:
    platform: existing
    name: gpu-dev
    kubeconfig: ~/.kube/config
    context: example-context            # replace
    kubernetesVersion: "1.33"           # replace
  gpustack:pools:
    t4:
      gpu: T4                           # replace
      nodeNames: [gpu-01.example.com]   # replace
      sharing: {mode: time-slicing, clients: 4}
  gpustack:tenants:
    team-a: {pools: {t4: {shares: 2}}}
    team-b: {pools: {t4: {shares: 2}}}
