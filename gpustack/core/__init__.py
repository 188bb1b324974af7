"""The vocabulary that every other layer shares. No Pulumi and no I/O."""
