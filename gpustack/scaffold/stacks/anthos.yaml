# Three nodes on an Anthos cluster that exists, each with a passed-through T4 for four pods.
# Credentials: VSPHERE_USER, VSPHERE_PASSWORD and gcloud auth application-default login
config:
  gpustack:cluster:
    platform: anthos
    name: user-cluster1                 # replace
    project: example-project            # replace: where the cluster is enrolled
    location: us-west1                  # replace
    kubeconfig: ~/.kube/user-cluster1   # replace
    kubernetesVersion: "1.33"           # replace
    vcenter:
      server: vcenter.example.com       # replace
      # Consent to REBOOT the hosts below and to edit the pool's anti-affinity rules. The
      # rehearsal needs both. With [], gpustack stops and says what it would have had to do.
      allow: [reboot-hosts, edit-affinity-rules]    # replace
  gpustack:pools:
    t4:
      cpu: 4
      memory: 16Gi                      # reserved in full on the host
      gpu: T4
      nodes: 3                          # the least that Google documents
      hosts: [esxi-01.example.com]      # replace: the only hosts gpustack may change
      sharing: {mode: time-slicing, clients: 4}
  gpustack:tenants:
    team-a: {pools: {t4: {shares: 6}}}
    team-b: {pools: {t4: {shares: 6}}}
