"""Anthos: Google Distributed Cloud for VMware."""
