"""Who may call: TLS, client certificates, bearer tokens and job keys."""

import hashlib
import re
from pathlib import Path
from typing import Any, NamedTuple

import grpc

from agglo_kernels.errors import InputError
from agglo_proto.network import JOB_KEY_HEADER, is_loopback
from agglo_server.errors import StartError, StatusError
from agglo_server.peer import user_of
from agglo_server.settings import Settings


class Caller(NamedTuple):
    """Who is calling, which decides whose jobs the call may see."""

    owner: str = ""
    """The digest of a token, of a certificate's names or of a job key; empty with none."""
    authenticated: bool = False
    """Whether that is a token or a certificate."""
    user: int | None = None
    """The uid of the calling process, if the system tells."""
    checks_user: bool = False
    """False behind a proxy, where a connection says nothing about the caller."""
    connection: str = ""
    """The address that it calls from."""

    @property
    def account(self) -> str:
        """Whose turns and limits the call counts against."""
        return account_of(self.owner, self.user) or self.connection


def account_of(owner: str, user: int | None) -> str:
    """The user comes first, since anyone can make up another job key."""
    return owner if user is None else f"user:{user}"


class Access:
    def __init__(self, settings: Settings) -> None:
        self.address = settings.listen
        """Where the server listens, with the real port once that is known."""
        self._behind_proxy = settings.behind_proxy
        self.credentials = _credentials(settings)
        self._tokens = _read_tokens(settings.tokens_file) if settings.tokens_file else None
        self._mutual = settings.tls_client_ca is not None
        secure = self.credentials is not None and (self._tokens or self._mutual)
        if not (secure or settings.behind_proxy or is_loopback(settings.listen)):
            raise StartError(
                f"{settings.listen} is beyond loopback, which needs TLS (--tls-cert, --tls-key) "
                "and authentication (--tokens-file or --tls-client-ca), "
                "or --behind-proxy if something in front of this server provides both"
            )

    def caller(self, context: "grpc.aio.ServicerContext[Any, Any]") -> Caller:
        metadata: dict[str, Any] = dict(context.invocation_metadata() or ())
        if self._tokens is not None:
            scheme, _, token = str(metadata.get("authorization", "")).partition(" ")
            # Comparing digests gives away nothing about a token by its timing.
            if scheme.lower() != "bearer" or _digest(token.encode()) not in self._tokens:
                raise StatusError(grpc.StatusCode.UNAUTHENTICATED, "a valid token is needed")
            return Caller(f"token:{_digest(token.encode())}", authenticated=True)
        if self._mutual:
            known = context.auth_context()
            names = [*known.get("x509_subject", ()), *(context.peer_identities() or ())]
            return Caller(
                f"certificate:{_digest(repr(sorted(names)).encode())}", authenticated=True
            )
        owner = ""
        if (key := metadata.get(JOB_KEY_HEADER)) is not None:
            if len(key) < 16:
                raise InputError(f"{JOB_KEY_HEADER} must have 16 or more characters")
            owner = f"key:{_digest(key.encode())}"
        peer = context.peer()
        user = None if self._behind_proxy else user_of(peer, self.address)
        return Caller(owner, user=user, checks_user=not self._behind_proxy, connection=peer)


def _digest(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def _read_tokens(path: Path) -> frozenset[str]:
    digests = set()
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if token := line.partition("#")[0].strip():
            if not re.fullmatch(r"[!-~]{16,}", token):
                raise StartError(
                    f"{path}, line {number}: a token is 16 or more ASCII characters, with no space"
                )
            digests.add(_digest(token.encode()))
    if not digests:
        raise StartError(f"{path} holds no token")
    return frozenset(digests)


def _credentials(settings: Settings) -> grpc.ServerCredentials | None:
    cert, key, authority = settings.tls_cert, settings.tls_key, settings.tls_client_ca
    if not (cert or key or authority):
        return None
    if not (cert and key):
        raise StartError("TLS needs both --tls-cert and --tls-key")
    return grpc.ssl_server_credentials(
        [(key.read_bytes(), cert.read_bytes())],
        root_certificates=authority.read_bytes() if authority else None,
        require_client_auth=authority is not None,
    )
