"""The whole spec: reading it, planning it, and deploying it."""
