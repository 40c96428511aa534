"""Runs progressive searches, against a service or a library in this process."""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from ..client import REQUESTS_AT_ONCE, Client, search_parameters
from ..core.answers import METHODS, Answer, Order, Search
from ..core.errors import ModelError, ServiceError
from ..core.workers import Progress, no_progress
from ..library.batch import locate_each
from ..photos.decode import decode, read_photo
from ..vision.appearance import Embedder
from ..vision.extractor import matching_extractor
from ..vision.features import FEATURE_SETTINGS
from ..vision.model import MODELS, NO_MODEL, USUAL_MODEL
from .frames import MEDIA_TYPE, VERSION, Frame
from .receiving import Offer, Reply, Wanted, model_for, offer_of, receive, reply_to
from .sending import Sender
from .source import Source

if TYPE_CHECKING:
    from ..library.library import Library

# Sends a session's next frame. None: the session has expired.
Channel = Callable[[Frame], Reply | None]

_DEFAULTS = Search()
_EXPIRED = 410
_ATTEMPTS = 2
_OTHER_VERSION = "The service does not answer as this version of placeprint does."


class Progressive:
    """Threads may share one. The caller closes the library or the client."""

    def __init__(self, server: Library | Client, *, model: str | None = None) -> None:
        """For a service, `model` is as in Library.open. Raises ModelError if the two sides' features differ."""
        self._server = server
        self._model = model or os.environ.get("PLACEPRINT_MODEL")
        self._offer = _ask_offer(server) if isinstance(server, Client) else offer_of(server)
        nearest = self._offer.model and MODELS.get(self._offer.model, USUAL_MODEL).name
        ours = Offer(version=VERSION, features=FEATURE_SETTINGS, model=nearest)
        if self._offer != ours:
            raise ModelError(
                f"The service searches with {_named(self._offer)}, and this placeprint sends {_named(ours)}. "
                "Use the same release on both sides, or leave out --progressive."
            )

    def locate(
        self, photo: str | os.PathLike[str] | bytes, search: Search = _DEFAULTS, *, order: Order | None = None
    ) -> Answer:
        """Where one photo, a path or a file's bytes, was taken, with `bytes_sent`. Raises PhotoError."""
        progression = METHODS[search.method].require_progression()
        data, path = (photo, "") if isinstance(photo, bytes) else (read_photo(Path(photo)), os.fspath(photo))
        model = model_for(self._offer, search.method)
        source = Source(decode(data), self._embedder() if model else None)
        sent = 0
        for _ in range(_ATTEMPTS):
            sender = Sender(source, search.method, model, order or progression.order)
            channel = (
                _to_service(self._server, search)
                if isinstance(self._server, Client)
                else to_library(self._server, search, model)
            )
            *_, (size, reply) = exchange_levels(sender, channel)
            sent += size
            if reply:
                answer = replace(reply.answer, path=path, bytes_sent=sent)
                if not isinstance(self._server, Client):
                    self._server.record(answer, search)
                return answer
        raise ServiceError("The service's sessions expire before their next level arrives. The link is too slow.")

    def locate_all(
        self,
        paths: Iterable[Path],
        search: Search = _DEFAULTS,
        progress: Progress = no_progress,
        *,
        order: Order | None = None,
    ) -> Iterator[Answer]:
        """Answers for photos, folders and manifests, in order. A bad file gets the status "error"."""
        threads = REQUESTS_AT_ONCE if isinstance(self._server, Client) else None
        return locate_each(paths, lambda path: self.locate(path, search, order=order), progress, threads)

    def _embedder(self) -> Embedder | None:
        if not isinstance(self._server, Client):
            return self._server.extractor().embedder()
        features, model = self._offer.features, self._offer.model
        if self._model == NO_MODEL:
            raise ModelError(f"The service's library needs the model {model}. Leave out --model or --progressive.")
        return matching_extractor(self._model, features, model).embedder()


def exchange_levels(sender: Sender, channel: Channel) -> Iterator[tuple[int, Reply | None]]:
    """After each level of one session, the bytes sent so far and the reply."""
    sent, wanted = 0, None
    while True:
        frame = sender.next_frame(wanted)
        sent += len(frame.encode())
        reply = channel(frame)
        yield sent, reply
        if reply is None or reply.done or frame.last:
            return
        wanted = reply.wanted


def to_library(library: Library, search: Search, model: str | None) -> Channel:
    """The frames are encoded and parsed as for a service. Only the session stays in memory."""
    sent: list[bytes] = []

    def send(frame: Frame) -> Reply:
        sent.append(frame.encode())
        return reply_to(receive(sent, model), library, search)

    return send


def _to_service(client: Client, search: Search) -> Channel:
    path, parameters = f"/v1/progressive/{uuid.uuid4()}", search_parameters(search)

    def send(frame: Frame) -> Reply | None:
        response = client.request(
            "POST",
            path,
            expect=_EXPIRED,
            params=parameters,
            content=frame.encode(),
            headers={"Content-Type": MEDIA_TYPE},
        )
        if response.status_code == _EXPIRED:
            return None
        try:
            body = response.json()
            wanted = body["wanted"] if body["wanted"] in get_args(Wanted) else None
            return Reply(answer=Answer.from_row(body["answer"]), done=body["done"], wanted=wanted)
        except (ValueError, KeyError, TypeError) as error:
            raise ServiceError(_OTHER_VERSION) from error

    return send


def _ask_offer(client: Client) -> Offer:
    try:
        body = client.request("GET", "/v1/progressive").json()
        return Offer(version=body["version"], features=body["features"], model=body["model"])
    except (ValueError, KeyError, TypeError) as error:
        raise ServiceError(_OTHER_VERSION) from error


def _named(offer: Offer) -> str:
    return f"{offer.features}, the model {offer.model or NO_MODEL} and frames of version {offer.version}"
