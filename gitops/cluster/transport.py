"""TLS and proxies by Go's rules, since clusters are set up to suit kubectl."""

import ipaddress
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final, Self
from urllib.parse import unquote, urlsplit

import urllib3
from requests.utils import get_environ_proxies
from urllib3.contrib.socks import SOCKSProxyManager

from gitops.model.errors import InputError

_CONNECTIONS: Final = 16
_PROXY_SCHEMES: Final = ("http", "https", "socks5", "socks5h")


@dataclass(frozen=True, slots=True)
class Transport:
    """The connections to an API server. Two are equal unless a certificate was rotated."""

    certificates: tuple[bytes, ...] = field(repr=False)
    proxy: str | None = field(repr=False)
    pools: urllib3.PoolManager = field(compare=False)

    @classmethod
    def of(cls, configuration: Any, proxy_url: str | None) -> Self:
        """`configuration` is the client library's, and `proxy_url` the kubeconfig's."""
        files = filter(None, (configuration.ssl_ca_cert, configuration.cert_file))
        certificates = tuple(Path(file).read_bytes() for file in files)
        proxy = _proxy(configuration.host, proxy_url)
        return cls(certificates, proxy, _pools(configuration, proxy))


def _pools(configuration: Any, proxy: str | None) -> urllib3.PoolManager:
    tls = _tls(configuration)
    options = {
        "maxsize": _CONNECTIONS,
        "ssl_context": tls,
        "server_hostname": configuration.tls_server_name,
    }
    if not proxy:
        return urllib3.PoolManager(**options)
    url = urlsplit(proxy)
    address = url.netloc.rpartition("@")[2]
    user, password = unquote(url.username or ""), unquote(url.password or "")
    if url.scheme.startswith("socks"):
        # Go leaves the server's name to the proxy, which may be alone in knowing it.
        return SOCKSProxyManager(f"socks5h://{address}", user, password, **options)
    login = urllib3.make_headers(proxy_basic_auth=f"{user}:{password}" if user else None)
    return urllib3.ProxyManager(
        f"{url.scheme}://{address}", proxy_headers=login, proxy_ssl_context=tls, **options
    )


def _tls(configuration: Any) -> ssl.SSLContext:
    context = urllib3.util.create_urllib3_context(
        cert_reqs=ssl.CERT_REQUIRED if configuration.verify_ssl else ssl.CERT_NONE
    )
    # Go trusts each certificate that it is given, root or not. It also does without the
    # extensions that Python demands since 3.13, which older EKS and GKE clusters lack.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if configuration.ssl_ca_cert:
        with _meaning("the certificate-authority is not a certificate in PEM"):
            context.load_verify_locations(configuration.ssl_ca_cert)
    else:
        context.load_default_certs()
    if configuration.cert_file:
        with _meaning("the client-certificate and the client-key are not a pair in PEM"):
            context.load_cert_chain(configuration.cert_file, configuration.key_file)
    return context


@contextmanager
def _meaning(cause: str) -> Iterator[None]:
    """OpenSSL itself says little more than "PEM lib"."""
    try:
        yield
    except ssl.SSLError as error:
        raise OSError(cause) from error


def _proxy(server: str, proxy_url: str | None) -> str | None:
    """`NO_PROXY` and loopback are exceptions to the environment's proxy, not to `proxy-url`."""
    if proxy_url:
        return _checked(proxy_url, "proxy-url in the kubeconfig")
    target = urlsplit(server)
    if _is_loopback(target.hostname) or not (url := get_environ_proxies(server).get(target.scheme)):
        return None
    return _checked(url if "://" in url else f"http://{url}", f"{target.scheme.upper()}_PROXY")


def _checked(proxy: str, setting: str) -> str:
    with suppress(ValueError):
        url = urlsplit(proxy)
        if url.scheme in _PROXY_SCHEMES and url.hostname and url.port != 0:
            return proxy
    raise InputError(
        f"{setting} is not a proxy's URL. Write it as http://HOST:PORT, https://HOST:PORT or "
        "socks5://HOST:PORT."
    )


def _is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host or "").is_loopback
    return host == "localhost"
