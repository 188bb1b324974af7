"""Any cluster with a kubeconfig."""
