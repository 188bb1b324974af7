"""The software that shares cards where the platform does not."""
