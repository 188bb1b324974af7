"""Makes a stack's state whole again after Pulumi was killed."""
