"""Compares progressive search with sending whole photos: its answers, its bytes, and its latency on a thin link.

LIBRARY is a database for the photos, which are added if need be. Frames are encoded and parsed as over HTTP.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import click
import numpy as np

from placeprint import Answer, Library, Search
from placeprint.core.answers import METHODS, MethodName, Order
from placeprint.core.workers import in_parallel
from placeprint.photos.decode import decode, read_photo
from placeprint.progressive.receiving import Reply, ends_search, model_for, offer_of, receive, unfinished_reply
from placeprint.progressive.sending import Sender
from placeprint.progressive.source import Source

from .photo_set import DEFAULT_FOLDER, Query, hidden_photos, read_queries
from .scoring import report_of
from .tables import Row, Table

# Other confidences at which a search could end, to show what the product's rule costs and saves.
_BARS = (0.7, 0.8, 0.9, 0.95, 0.98)
# The link that the latencies are worked out for.
_BITS_A_SECOND = (100_000, 1_000_000)
_ROUND_TRIP_S, _SEARCH_S, _HEADER_BYTES = 0.05, 0.05, 800


@dataclass(frozen=True, kw_only=True)
class Level:
    answer: Answer  # to the levels so far
    done: bool  # the product ends the search here
    unfinished: Reply  # if the search goes on


@dataclass(frozen=True, kw_only=True)
class Outcome:
    answer: Answer
    sent: int
    received: int
    requests: int

    def seconds(self, bits_a_second: int) -> float:
        carried = self.sent + self.received + self.requests * _HEADER_BYTES
        return self.requests * (_ROUND_TRIP_S + _SEARCH_S) + 8 * carried / bits_a_second


def trace(library: Library, query: Query, search: Search, order: Order) -> list[Level]:
    """Every level is sent, even after a final answer, so that one run can judge any rule for stopping."""
    model = model_for(offer_of(library), search.method)
    source = Source(decode(read_photo(query.path)), library.extractor().embedder() if model else None)
    sender, sent, levels, wanted = Sender(source, search.method, model, order), [], [], None
    while True:
        sent.append(sender.next_frame(wanted).encode())
        received = receive(sent, model)
        answer = replace(library.locate_features(received.features, search), bytes_sent=received.size)
        reply = unfinished_reply(received, answer)
        levels.append(Level(answer=answer, done=ends_search(received, answer, search), unfinished=reply))
        if received.last or METHODS[search.method].veto(received.features.placeless):
            return levels
        wanted = reply.wanted


def stopped(levels: Sequence[Level], stops: Callable[[Level], bool]) -> Outcome:
    *before, last = levels[: next((at + 1 for at, level in enumerate(levels) if stops(level)), None)]
    replies = [*(level.unfinished for level in before), Reply(answer=last.answer, done=True)]
    received = sum(_json_bytes(reply.as_row()) for reply in replies)
    return Outcome(answer=last.answer, sent=last.answer.bytes_sent or 0, received=received, requests=len(replies))


def sent_whole(query: Query, levels: Sequence[Level]) -> Outcome:
    """The last level's answer is the whole photo's, as tests/progressive checks."""
    answer = replace(levels[-1].answer, bytes_sent=None)
    return Outcome(answer=answer, sent=query.path.stat().st_size, received=_json_bytes(answer.as_row()), requests=1)


def tables(queries: Sequence[Query], traces: Sequence[Sequence[Level]], search: Search) -> Iterator[Table]:
    def at_bar(bar: float) -> list[Outcome]:
        return [
            stopped(each, lambda at: at.answer.status == "located" and at.answer.confidence >= bar) for each in traces
        ]

    ways = {
        "the whole photo": list(map(sent_whole, queries, traces, strict=True)),
        "progressive": [stopped(levels, lambda level: level.done) for levels in traces],
    }
    compared = ways | {f"ending at {bar}": at_bar(bar) for bar in _BARS}
    rows = [{"sending": way, **_answers(queries, outcomes, search)} for way, outcomes in compared.items()]
    yield Table(f"Answers to {len(queries)} queries", rows)
    yield Table("Bytes and latency", list(_costs(ways)))


def _answers(queries: Sequence[Query], outcomes: Sequence[Outcome], search: Search) -> Row:
    report = report_of(queries, (each.answer for each in outcomes), search)
    located = [each.sent / 1000 for each, trial in zip(outcomes, report.trials, strict=True) if trial.located]
    return {
        "top-1": report.overall.recall_1,
        "right": sum(trial.right for trial in report.trials),
        "wrong": sum(trial.wrong for trial in report.trials),
        "wrong, of absent places": sum(trial.wrong and not trial.query.known for trial in report.trials),
        "located, median kB": float(np.median(located)) if located else None,
    }


def _costs(ways: Mapping[str, Sequence[Outcome]]) -> Iterator[Row]:
    for status in ("located", "unknown"):
        for way, outcomes in ways.items():
            if chosen := [each for each in outcomes if each.answer.status == status]:
                sent = [each.sent / 1000 for each in chosen]
                yield {
                    "queries": f"{len(chosen)} {status}",
                    "sending": way,
                    "median kB": float(np.median(sent)),
                    "mean kB": float(np.mean(sent)),
                    "ended at each level": ", ".join(map(str, np.bincount([each.requests - 1 for each in chosen]))),
                    **{f"{rate // 1000} kbit/s": _latency(chosen, rate) for rate in _BITS_A_SECOND},
                }


def _latency(outcomes: Sequence[Outcome], bits_a_second: int) -> str:
    median, slow = np.percentile([each.seconds(bits_a_second) for each in outcomes], [50, 90])
    return f"{median:.2f} s ({slow:.2f} s)"


def _json_bytes(row: object) -> int:
    return len(json.dumps(row, separators=(",", ":")))


@click.command(help=__doc__)
@click.argument("db", metavar="LIBRARY")
@click.option("--photos", type=Path, default=DEFAULT_FOLDER, help="A folder with library.csv and queries.csv.")
@click.option("--album", type=Path, help="In its place, a folder with photos/ and the untagged ones' truth.csv.")
@click.option("--method", type=click.Choice([name for name in METHODS if METHODS[name].progression]), default="default")
@click.option("--order", type=click.Choice(get_args(Order)), help="Which keypoints go first.")
@click.option("--every", type=click.IntRange(1), default=1, help="Ask one query in so many.")
def main(db: str, photos: Path, album: Path | None, method: MethodName, order: Order | None, every: int) -> None:
    queries, search = (hidden_photos(album) if album else read_queries(photos))[::every], Search(method=method)
    chosen = order or METHODS[method].require_progression().order
    with Library.open(db) as library:
        library.add(album / "photos" if album else photos / "library.csv")
        traces = list(in_parallel(lambda query: trace(library, query, search, chosen), queries))
    for table in tables(queries, traces, search):
        click.echo(table)


if __name__ == "__main__":
    main()
