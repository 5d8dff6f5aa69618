"""The certificate authority of one run. Its key, and the keys of its certificates, never reach the disk."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import trustme

_CLOCK_SLACK = timedelta(days=1)
_LIFETIME = timedelta(days=300)  # some systems refuse a certificate that lasts much over a year


class Authority:
    def __init__(self) -> None:
        self._authority = trustme.CA(path_length=0, organization_name="prompt-diff record")
        self._contexts: dict[str, ssl.SSLContext] = {}

    @property
    def certificate(self) -> bytes:
        return self._authority.cert_pem.bytes()

    def context_for(self, host: str) -> ssl.SSLContext:
        if host not in self._contexts:
            now = datetime.now(UTC)
            issued = self._authority.issue_cert(host, not_before=now - _CLOCK_SLACK, not_after=now + _LIFETIME)
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.set_alpn_protocols(["http/1.1"])
            with _piped(issued.cert_chain_pems[0]) as certificate, _piped(issued.private_key_pem) as key:
                context.load_cert_chain(certificate, key)
            self._contexts[host] = context
        return self._contexts[host]


@contextmanager
def _piped(content: trustme.Blob) -> Iterator[str]:
    """Python takes a key only by a path."""
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:
        pipe.write(content.bytes())
    try:
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)
