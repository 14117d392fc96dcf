"""Refusing Python-level network use beyond loopback. It stops accidents; it is no sandbox."""

from __future__ import annotations

import errno
import sys

from .events import emit, listen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_patterns: list[str] = []
_resolved: set[str] = set()
_reported: set[str] = set()
_wrapped: list[bool] = []


def _numeric(host: str) -> Any:
    import ipaddress

    try:
        address = ipaddress.ip_address(host.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_allowed(host: str) -> bool:
    import _socket
    from fnmatch import fnmatchcase

    address = _numeric(host)
    if address is not None:
        is_local = address.is_loopback or address.is_unspecified
    else:
        own = ("", "localhost", "localhost.localdomain", _socket.gethostname().lower())
        is_local = host in own or host.endswith(".localhost")
    return is_local or host in _resolved or any(fnmatchcase(host, p) for p in _patterns)


def _text(host: object) -> str:
    text = host.decode("ascii", "replace") if isinstance(host, (bytes, bytearray)) else host
    return str(text or "").lower().rstrip(".")


def _check(host: str) -> None:
    if _is_allowed(host):
        return
    if host not in _reported:
        _reported.add(host)
        emit("blocked", host=host)
    raise OSError(
        errno.ENETUNREACH,
        f"compat-canary blocked network access to {host}; list it in allow-hosts to permit it",
    )


def _check_address(connection: Any, address: object) -> None:
    import _socket

    is_internet = connection.family in (_socket.AF_INET, _socket.AF_INET6)
    if is_internet and isinstance(address, tuple) and address:
        _check(_text(address[0]))


def _check_lookup(host: object, *_: object) -> None:
    # Parsing a numeric address asks nobody; using it is checked.
    if _numeric(_text(host)) is None:
        _check(_text(host))


def _check_reverse_lookup(address: object) -> None:
    _check(_text(address[0] if isinstance(address, tuple) else address))


def _on_new_socket(*_: object) -> None:
    if not _wrapped and hasattr(sys.modules.get("socket"), "socket"):
        _wrapped.append(True)
        _wrap_socket(sys.modules["socket"].socket)


def _wrap_socket(kind: type) -> None:
    """These methods look a name up before they raise their audit event, so check ahead of them."""

    def checked(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(self: Any, *arguments: Any) -> Any:
            _check_address(self, arguments[-1] if arguments else None)
            return method(self, *arguments)

        return call

    for name in ("connect", "connect_ex", "sendto"):
        if hasattr(kind, name):
            setattr(kind, name, checked(getattr(kind, name)))


def _allow_addresses_of_allowed_names() -> None:
    import socket

    look_up = socket.getaddrinfo

    def getaddrinfo(host: Any, *arguments: Any, **keywords: Any) -> Any:
        found = look_up(host, *arguments, **keywords)
        if _is_allowed(_text(host)):
            _resolved.update(str(entry[4][0]) for entry in found)
        return found

    socket.getaddrinfo = getaddrinfo


def install(allow_hosts: list[str]) -> None:
    _patterns.extend(pattern.lower() for pattern in allow_hosts)
    if _patterns:
        _allow_addresses_of_allowed_names()
    listen(["socket.connect", "socket.sendto", "socket.sendmsg"], _check_address)
    listen(["socket.getaddrinfo", "socket.gethostbyname"], _check_lookup)
    listen(["socket.gethostbyaddr", "socket.getnameinfo"], _check_reverse_lookup)
    listen(["socket.__new__"], _on_new_socket)
