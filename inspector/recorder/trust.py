"""Makes the command, and nothing else, trust the run's authority beside all that it trusted before."""

import os
import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import certifi

_ALWAYS_SET = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
# Each of these outranks one of those, and also a setting in its client's own files.
_SET_IF_IN_USE = ("CURL_CA_BUNDLE", "AWS_CA_BUNDLE", "CODEX_CA_CERTIFICATE")
CERTIFICATE_VARIABLES = (*_ALWAYS_SET, *_SET_IF_IN_USE)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_SYSTEM_FILES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")


@contextmanager
def trusting(authority: bytes, environment: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """The command's variables. They replace its roots, so their file has those too. It holds no key."""
    roots = dict.fromkeys(root for path in _files_of_roots(environment) for root in _certificates_in(path))
    with NamedTemporaryFile(prefix="prompt-diff-", suffix=".pem") as bundle:
        bundle.write(b"\n".join([*roots, authority]))
        bundle.flush()
        yield dict.fromkeys([*_ALWAYS_SET, *filter(environment.get, _SET_IF_IN_USE)], bundle.name)


def _files_of_roots(environment: Mapping[str, str]) -> Iterator[Path]:
    system = ssl.get_default_verify_paths()
    named = [*map(environment.get, CERTIFICATE_VARIABLES), *environment.get("SSL_CERT_DIR", "").split(os.pathsep)]
    for name in filter(None, [*named, system.openssl_cafile, system.openssl_capath, *_SYSTEM_FILES, certifi.where()]):
        if os.path.isdir(name):
            yield from sorted(Path(name).glob("????????.[0-9]"))  # OpenSSL trusts only those named by their hash
        else:
            yield Path(name)


def _certificates_in(path: Path) -> list[bytes]:
    with suppress(OSError):
        return _CERTIFICATE.findall(path.read_bytes())
    return []
