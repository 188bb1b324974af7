"""VKS, the Kubernetes service of VNG Cloud (GreenNode)."""
