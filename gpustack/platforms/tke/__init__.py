"""TKE, the Kubernetes service of Tencent Cloud, with its qGPU."""
