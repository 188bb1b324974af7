"""Checks vCenter's certificate during the handshake, before anything is sent."""

import hashlib
import os
import re
import ssl

from .errors import VsphereError


def context(ca_file: str | os.PathLike[str] | None, thumbprint: str | None) -> ssl.SSLContext:
    if thumbprint is not None and ca_file is None:
        result = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        result.check_hostname = False
        result.verify_mode = ssl.CERT_NONE
    else:
        try:
            result = ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise VsphereError(
                f"cannot read the CA file {ca_file}: {error}. Give a file of PEM certificates."
            ) from error
        # Python 3.13 turns this on, and the certificates of vCenter's own CA fail it.
        result.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if thumbprint is not None:
        # pyvmomi's own `thumbprint` lets a wrong pin through.
        result.sslsocket_class = _pinned(thumbprint)
    return result


def _pinned(thumbprint: str) -> type[ssl.SSLSocket]:
    pin = thumbprint.strip().lower().removeprefix("sha256:").replace(":", "")
    if not re.fullmatch("[0-9a-f]{64}", pin):
        raise VsphereError(
            f"the thumbprint {thumbprint!r} is not a SHA-256 of 64 hexadecimal digits. "
            "`openssl x509 -noout -fingerprint -sha256` prints it from the certificate."
        )

    class PinnedSocket(ssl.SSLSocket):
        def do_handshake(self, block: bool = False) -> None:
            super().do_handshake(block)
            seen = hashlib.sha256(self.getpeercert(binary_form=True) or b"").hexdigest()
            if seen != pin:
                raise ssl.SSLCertVerificationError(1, f"its SHA-256 is {seen}, not {pin}")

    return PinnedSocket
