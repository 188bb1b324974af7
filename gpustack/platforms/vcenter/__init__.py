"""What the platforms that pass GPUs through on a vCenter share."""
