"""A federation's own certificate authority. Sites trust it alone, and only for this coordinator."""

import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from federation.storage import write_private

_AUTHORITY = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "BreastInsight federation")])
_SERVER = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "BreastInsight coordinator")])
_LIFETIME = timedelta(days=20 * 365)
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)


class Certificates:
    def __init__(self, folder: Path) -> None:
        self.authority = folder / "authority.pem"
        self._authority_key = folder / "authority.key"
        self.server = folder / "server.pem"
        self.server_key = folder / "server.key"

    def issue(self, hosts: Iterable[str]) -> None:
        """Certify the server for these names, under the authority that sites already trust."""
        names = x509.SubjectAlternativeName(map(_general_name, dict.fromkeys(hosts)))
        signer = _key(self._authority_key)
        if not self.authority.exists():
            authority = (
                _draft(_AUTHORITY, signer, signer)
                .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
                .add_extension(_SIGNS_CERTIFICATES, critical=True)
            )
            _sign(authority, signer, self.authority)
        server = (
            _draft(_SERVER, _key(self.server_key), signer)
            .add_extension(names, critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        )
        _sign(server, signer, self.server)


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host.strip("[]")))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _key(path: Path) -> ec.EllipticCurvePrivateKey:
    if not path.exists():
        pem = ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        write_private(path, pem)
    key = serialization.load_pem_private_key(path.read_bytes(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key


def _draft(
    subject: x509.Name, key: ec.EllipticCurvePrivateKey, signer: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    signer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(_AUTHORITY)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(signer_id, critical=False)
    )


def _sign(draft: x509.CertificateBuilder, signer: ec.EllipticCurvePrivateKey, path: Path) -> None:
    certificate = draft.sign(signer, hashes.SHA256())
    write_private(path, certificate.public_bytes(serialization.Encoding.PEM))
