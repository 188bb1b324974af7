"""The local world that rehearsals and tests run in.

Pulumi and the Kubernetes control plane are the real programs. Clouds and kubelets are stand-ins,
which never import the planner, so a plan is checked against something independent of it.
"""
