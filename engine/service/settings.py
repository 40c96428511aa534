"""What can be set about a service. It imports nothing heavy, since `--help` shows the defaults."""

import secrets
from dataclasses import dataclass, field

MB = 1_000_000
DEFAULT_PORT = 8000


@dataclass(frozen=True, kw_only=True)
class ServiceSettings:
    token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    owner_only: bool = True  # even with the token, only this user is served, and only under a loopback name
    max_bytes: int = 32 * MB  # of one request's body
    max_pixels: int = 65_000_000  # lets a 64-megapixel camera's photos in
    bodies_held: int = 8  # all the bodies in flight together may be this many times max_bytes
    stall_seconds: float = 20.0  # how far an upload may fall behind the slowest rate
    slowest_bytes_per_second: int = 2000
    searches: int | None = None  # that run at once; None: one a core
    waiting_per_search: int = 4
    wait_seconds: float = 10.0  # before work that has not started is refused
    sessions: int = 2000  # of progressive search, in the whole library
    session_seconds: float = 120.0  # how long a session waits for its next level
    history: bool = False  # keep each answer, with the upload's name, in the library's history
    tiles: str = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
