"""What a rehearsal raises. Each message is written to be shown as it is."""


class SandboxError(Exception):
    """The sandbox could not do what was asked."""


class ManifestError(SandboxError):
    """A file of Kubernetes manifests cannot be used."""


class DeploymentError(SandboxError):
    """A Pulumi command failed."""

    def __init__(self, message: str, stdout: str, stderr: str = "") -> None:
        super().__init__(message)
        self.stderr = stderr
        self.output = stdout + stderr
        """Everything that the command printed."""
        self.add_note(self.output)
