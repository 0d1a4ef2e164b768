"""TLS, client certificates and tokens."""

import datetime
import ipaddress

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import agglo
from agglo_server.access import Access
from agglo_server.errors import StartError
from agglo_server.probe import is_serving
from agglo_server.settings import Settings
from tests.servers import status_of
from tests.service.scripts import SMALL, job_data

FIRST, SECOND = "first-0123456789abcdef", "second-0123456789abcdef"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """NAME.crt and NAME.key for a CA, three that it signed and a stranger; and two tokens."""
    folder, authority = tmp_path_factory.mktemp("secrets"), None
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    for name in ("stranger", "ca", "server", "first", "second"):
        key = ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        issuer, signer = authority or (subject, key)
        loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        certificate = (
            x509.CertificateBuilder(issuer, subject, key.public_key(), 1, now - day, now + day)
            .add_extension(x509.BasicConstraints(authority is None, None), critical=True)
            .add_extension(loopback, critical=False)
            .sign(signer, hashes.SHA256())
        )
        if name == "ca":
            authority = subject, key
        pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        (folder / f"{name}.crt").write_bytes(certificate.public_bytes(pem))
        (folder / f"{name}.key").write_bytes(
            key.private_bytes(pem, pkcs8, serialization.NoEncryption())
        )
    (folder / "tokens").write_text(f"\ufeff# team\r\n{FIRST}  # laptop\r\n\r\n{SECOND}\r\n")
    return folder


def tls(files):
    return "--tls-cert", files / "server.crt", "--tls-key", files / "server.key"


def assert_jobs_are_private(first, second):
    job = first.submit(job_data(), request_id="same")
    assert job.result().rows == SMALL
    assert second.jobs() == [] and status_of(lambda: second.job(job.id)) == "NOT_FOUND"
    other = second.submit(job_data(), request_id="same")
    assert other.id != job.id
    other._async.id = job.id
    for call in (other.result, other.cancel, lambda: other.cut(2), lambda: list(other.stream())):
        assert status_of(call) == "NOT_FOUND"
    other.delete()
    assert [status.id for status in first.jobs()] == [job.id]


def test_tokens_over_tls(scripted, files):
    server = scripted(*tls(files), "--tokens-file", files / "tokens").start()
    ca = files / "ca.crt"
    assert_jobs_are_private(*(server.client(token=token, tls_ca=ca) for token in (FIRST, SECOND)))
    for token in (None, FIRST[:-1], "x"):
        assert status_of(server.client(token=token, tls_ca=ca).info) == "UNAUTHENTICATED"
    for distrustful in ({}, {"tls": True}, {"tls_ca": files / "stranger.crt"}):
        assert status_of(server.client(token=FIRST, **distrustful).info) == "UNAVAILABLE"
    kept = [server.log_path, *server.state.glob("jobs.*")]
    assert not any(b"0123456789abcdef" in path.read_bytes() for path in kept)


def test_health_needs_no_token(scripted, files):
    server = scripted("--tokens-file", files / "tokens").start()
    assert is_serving(server.address)
    assert status_of(lambda: server.client().cluster(job_data())) == "UNAUTHENTICATED"


def test_mutual_tls(scripted, files):
    server = scripted(*tls(files), "--tls-client-ca", files / "ca.crt").start()

    def client(name):
        own = {"tls_cert": files / f"{name}.crt", "tls_key": files / f"{name}.key"} if name else {}
        return server.client(tls_ca=files / "ca.crt", **own)

    assert_jobs_are_private(client("first"), client("second"))
    assert status_of(client(None).info) == status_of(client("stranger").info) == "UNAVAILABLE"


@pytest.mark.parametrize("listen", ["0.0.0.0:1", "[::]:1", "localhost.invalid:1"])
def test_beyond_loopback_the_server_needs_tls_and_authentication(files, listen):
    """Only the decision is tested: nothing is bound."""
    encrypted = {"tls_cert": files / "server.crt", "tls_key": files / "server.key"}
    tokens = {"tokens_file": files / "tokens"}
    for too_little in ({}, encrypted, tokens):
        with pytest.raises(StartError, match="beyond loopback"):
            Access(Settings(listen=listen, **too_little))
    assert Access(Settings(listen=listen, **encrypted, **tokens)).credentials
    assert Access(Settings(listen=listen, **encrypted, tls_client_ca=files / "ca.crt")).credentials
    assert Access(Settings(listen=listen, behind_proxy=True)).credentials is None


@pytest.mark.parametrize("content", ["", "# none\n", "short\n", f"name {FIRST}\n"])
def test_a_tokens_file_that_would_protect_nothing_is_refused(tmp_path, content):
    (tmp_path / "tokens").write_text(content)
    with pytest.raises(StartError, match="token") as caught:
        Access(Settings(tokens_file=tmp_path / "tokens"))
    assert FIRST not in str(caught.value)


def test_the_client_sends_no_plain_token_beyond_loopback(monkeypatch):
    monkeypatch.delattr("grpc.insecure_channel")  # so that a fault here could reach no one
    for address in ("192.0.2.1:1", "localhost.invalid:1", "127.0.0.1.invalid:1"):
        with pytest.raises(agglo.InputError, match="only over TLS"):
            agglo.Client(address, token=FIRST)


def test_two_servers_cannot_share_a_port(scripted, server_address):
    assert "cannot listen" in scripted("--listen", server_address).refusal()
