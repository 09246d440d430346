"""A proxy and a TLS front with a private authority, both on loopback."""

import asyncio
import contextlib
import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from yarl import URL

PEM = serialization.Encoding.PEM


class Relay:
    """Passes each connection on to the port on 127.0.0.1 that `_choose_port` gives."""

    tls = None

    async def __aenter__(self):
        self._connections = set()
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0, ssl=self.tls)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader, writer):
        self._connections.add(asyncio.create_task(self._relay(reader, writer)))

    async def _relay(self, reader, writer):
        with contextlib.closing(writer):
            port, first_bytes = await self._choose_port(reader, writer)
            if port:
                answers, onward = await asyncio.open_connection("127.0.0.1", port)
                onward.write(first_bytes)
                await asyncio.gather(_pipe(reader, onward), _pipe(answers, writer))


async def _pipe(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()


class Proxy(Relay):
    """Tunnels with CONNECT, and passes plain requests on as they are. It reaches nothing but 127.0.0.1."""

    def __init__(self, authorization=None):
        self.authorization = authorization  # what Proxy-Authorization has to be
        self.heads = []  # the first request of each connection

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    async def _choose_port(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        self.heads.append(text := head.decode())
        method, target, _ = text.split(maxsplit=2)
        address = URL(f"//{target}" if method == "CONNECT" else target)
        if address.host != "127.0.0.1" or (self.authorization and self.authorization not in text):
            writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            return None, b""
        if method == "CONNECT":
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            return address.port, b""
        return address.port, head


class TlsFront(Relay):
    """Serves a fake over HTTPS. `authority` is the file of the certificate that a client has to trust."""

    def __init__(self, server, folder):
        self._behind = URL(server.origin).port
        authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        self.authority, own = folder / "authority.pem", folder / "front.pem"
        self.authority.write_bytes(_certificate(authority_key, authority_key))
        private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        own.write_bytes(_certificate(key, authority_key) + private)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(own)

    @property
    def origin(self):
        return f"https://127.0.0.1:{self.port}"

    async def _choose_port(self, reader, writer):
        return self._behind, b""


def _certificate(key, authority_key):
    """A certificate with the extensions that the strict checks of Python 3.13 ask for."""
    is_authority, now = key is authority_key, datetime.now(UTC)
    issuer, subject = map(
        x509.Name.from_rfc4514_string, ["CN=Authority", "CN=Authority" if is_authority else "CN=Front"]
    )
    validity = (now - timedelta(days=1), now + timedelta(days=1))
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), *validity)
    for extension, critical in [
        (x509.BasicConstraints(is_authority, None), True),
        (x509.KeyUsage(True, False, False, False, False, is_authority, False, False, False), True),
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()), False),
        (x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False),
    ]:
        builder = builder.add_extension(extension, critical)
    return builder.sign(authority_key, hashes.SHA256()).public_bytes(PEM)
