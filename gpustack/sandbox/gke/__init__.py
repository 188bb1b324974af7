"""Google Kubernetes Engine on loopback: its REST API and its nodes."""

from .stand_in import Gke

__all__ = ["Gke"]
