# One VM with a passed-through T4. There is no Kubernetes, so no sharing and no tenants.
# Credentials: VSPHERE_USER and VSPHERE_PASSWORD.
config:
  gpustack:cluster:
    platform: vsphere
    name: gpu-dev
    vcenter:
      server: vcenter.example.com       # replace
      # caFile: certs/vcenter.pem       # if the system does not trust its certificate
      # Without this consent, gpustack stops and says what it would have had to do.
      # allow: [reboot-hosts]
  gpustack:pools:
    t4:
      image: /example-dc/vm/templates/ubuntu-2404-efi    # replace: the template to clone
      cpu: 4
      memory: 16Gi                      # reserved in full on the host
      gpu: T4
      nodes: 1
      hosts: [esxi-01.example.com]      # replace: the only hosts gpustack may change
