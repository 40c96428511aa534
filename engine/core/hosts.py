"""Which addresses stay on this machine."""

import ipaddress


def is_loopback(host: str) -> bool:
    """Judged by the text alone: what another name resolves to is up to its owner."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
