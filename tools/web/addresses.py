"""Which addresses may be opened. Pure functions."""

import re
from collections.abc import Collection
from ipaddress import IPv6Address, ip_address, ip_network
from urllib.parse import unquote

# The only part of IPv6 that is given out. Others hold an IPv4 address, or mean something inside one network.
_GLOBAL_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Python calls these global, or some of its versions do. The last is where Azure's machines find their host.
_SPECIAL = [ip_network(each) for each in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "168.63.129.16")]
# What may follow an address: the punctuation of a sentence, and then nothing that could be more of it.
_ENDING = re.compile(r"""[.,;:!?'*_~)]{0,8}(?:[^\w.,;:!?'*~)/#%&=+@$(-]|\Z)""", re.ASCII)


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip in _NAT64:
            return is_public(str(ip_address(int(ip) & 0xFFFFFFFF)))
        if ip not in _GLOBAL_IPV6:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in each for each in _SPECIAL)


def is_listed(host: str, port: int, allowed: Collection[str]) -> bool:
    """`allowed` has items such as `host` and `host:port`."""
    name = f"[{host}]" if ":" in host else host
    return not {host, name, f"{name}:{port}"}.isdisjoint(allowed)


def stands_in(text: str, url: str) -> bool:
    """As a whole address. Where a part of one ends could spell out a secret."""
    at = text.find(url)
    while at >= 0 and not _ENDING.match(text, at + len(url)):
        at = text.find(url, at + 1)
    return at >= 0


def is_spelled_in(query: str, url: str) -> bool:
    """An engine may give an address in its query back as a result, tidied up."""
    return re.sub(r"^https?://(?:www\.)?", "", unquote(url).lower()).rstrip("/") in unquote(query).lower()
