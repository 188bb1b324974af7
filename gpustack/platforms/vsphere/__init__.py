"""VMs on vSphere with passed-through GPUs, and no Kubernetes."""
