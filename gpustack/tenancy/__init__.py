"""Tenants: their quotas, and the component that makes them."""
