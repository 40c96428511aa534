"""Measures progressive search: python -m benchmarks.progressive LIBRARY [--photos FOLDER] [--plot FILE]

LIBRARY is a database that holds the benchmark's library.csv. Frames are encoded and parsed as over HTTP.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
from matplotlib.figure import Figure

from placeprint import Answer, Library, Search
from placeprint.core.answers import DEFAULT, METHODS, MethodName, Order
from placeprint.core.workers import in_parallel
from placeprint.photos.decode import decode, read_photo
from placeprint.progressive.client import exchange_levels, to_library
from placeprint.progressive.receiving import Reply, model_for, offer_of, receive, reply_to
from placeprint.progressive.sending import Sender
from placeprint.progressive.source import Source
from placeprint.vision.features import EXTRACTOR, Features

from .photo_set import DEFAULT_FOLDER, UNKNOWN, Query, read_queries

SourceOf = Callable[[Query], Source]
Curves = dict[Order, list[list[Reply]]]  # for each query, the reply after each level

ORDERS: tuple[Order, ...] = get_args(Order)
# The link that the latencies are worked out for.
BITS_A_SECOND = (100_000, 1_000_000)
ROUND_TRIP_S, SEARCH_S, HEADER_BYTES = 0.05, 0.05, 800


@dataclass(frozen=True, kw_only=True)
class Outcome:
    query: Query
    answer: Answer
    sent: int
    received: int
    requests: int

    @property
    def located(self) -> bool:
        return self.answer.status == "located"

    @property
    def right(self) -> bool:
        return self.located and self.answer.place in self.query.accepted

    @property
    def top1(self) -> bool:
        return bool(self.answer.matches) and self.answer.matches[0].place in self.query.accepted

    def seconds(self, bits_a_second: int) -> float:
        carried = self.sent + self.received + self.requests * HEADER_BYTES
        return self.requests * (ROUND_TRIP_S + SEARCH_S) + 8 * carried / bits_a_second


def outcome_of(query: Query, replies: Sequence[Reply]) -> Outcome:
    answer = replies[-1].answer
    received = sum(_json_bytes(reply.as_row()) for reply in replies)
    return Outcome(query=query, answer=answer, sent=answer.bytes_sent or 0, received=received, requests=len(replies))


def compare_with_whole(library: Library, queries: Sequence[Query], source_of: SourceOf) -> dict[str, list[Outcome]]:
    """The default method, sent as a JPEG and sent progressively."""
    model = offer_of(library).model

    def both(query: Query) -> tuple[Outcome, Outcome]:
        source = source_of(query)
        sender = Sender(source, "default", model, DEFAULT.require_progression().order)
        replies = [reply for _, reply in exchange_levels(sender, to_library(library, Search(), model)) if reply]
        keypoints = source.describe(np.arange(len(source.detected)))
        features = Features(
            keypoints=keypoints,
            saliency=source.itti_saliency,
            appearance=source.appearance,
            extractor=EXTRACTOR,
            placeless=source.placeless,
        )
        answer = library.locate_features(features)
        size, received = query.path.stat().st_size, _json_bytes(answer.as_row())
        return Outcome(query=query, answer=answer, sent=size, received=received, requests=1), outcome_of(query, replies)

    whole, progressive = zip(*in_parallel(both, queries), strict=True)
    return {"the JPEG": list(whole), "progressive": list(progressive)}


def trace_orders(library: Library, queries: Sequence[Query], source_of: SourceOf, method: MethodName) -> Curves:
    """Every level is sent, even after a confident answer, and the second always carries keypoints."""
    model, search = model_for(offer_of(library), method), Search(method=method)

    def trace(query: Query) -> dict[Order, list[Reply]]:
        source, replies, whole = source_of(query), defaultdict(list), None
        for order in ORDERS:
            sender, sent = Sender(source, method, model, order), []
            while not (frame := sender.next_frame("keypoints")).last:
                sent.append(frame.encode())
                replies[order].append(reply_to(receive(sent, model), library, search))
            # Every order ends with the same features.
            whole = whole or reply_to(receive([*sent, frame.encode()], model), library, search)
            replies[order].append(whole)
        return replies

    traces = list(in_parallel(trace, queries))
    return {order: [each[order] for each in traces] for order in ORDERS}


def mean_of_sets(outcomes: Iterable[Outcome], measure: str) -> float:
    sets = defaultdict(list)
    for each in outcomes:
        if each.query.set_name != UNKNOWN:
            sets[each.query.set_name].append(getattr(each, measure))
    return 100 * float(np.mean([np.mean(hits) for hits in sets.values()]))


def curve(queries: Sequence[Query], traces: list[list[Reply]], measure: str) -> list[tuple[float, float]]:
    """After each level, the median kB sent and the mean of the sets."""
    points = []
    for level in range(max(map(len, traces))):
        outcomes = [outcome_of(query, replies[: level + 1]) for query, replies in zip(queries, traces, strict=True)]
        points.append((float(np.median([each.sent for each in outcomes])) / 1000, mean_of_sets(outcomes, measure)))
    return points


def stopped(queries: Sequence[Query], traces: list[list[Reply]]) -> list[Outcome]:
    """What a client would have got, which stops at the first final answer."""
    ends = [1 + [reply.done for reply in replies].index(True) for replies in traces]
    return [outcome_of(query, replies[:end]) for query, replies, end in zip(queries, traces, ends, strict=True)]


def print_figures(name: str, outcomes: Sequence[Outcome]) -> None:
    located = [each for each in outcomes if each.located]
    unknown = [each.located for each in outcomes if each.query.set_name == UNKNOWN]
    print(
        f"{name}: mean top-1 {mean_of_sets(outcomes, 'top1'):.1f}, mean right {mean_of_sets(outcomes, 'right'):.1f},",
        f"precision {100 * np.mean([each.right for each in located]):.1f},",
        f"{sum(unknown)} of {len(unknown)} unknown located",
    )
    for group, chosen in ("located", located), ("not located", [each for each in outcomes if not each.located]):
        if not chosen:
            continue
        sent, jpegs = np.array([(each.sent, each.query.path.stat().st_size) for each in chosen]).T
        print(
            f"  {len(chosen)} {group}: median {np.median(sent):.0f} B, mean {sent.mean():.0f} B,",
            f"median JPEG {np.median(jpegs):.0f} B, median share of its own JPEG {100 * np.median(sent / jpegs):.1f}%;",
            f"ended at each level {np.bincount([each.requests for each in chosen])[1:]}",
        )
        for rate in BITS_A_SECOND:
            median, slow = np.percentile([each.seconds(rate) for each in chosen], [50, 90])
            print(f"    {rate // 1000} kbit/s: median {median:.2f} s, nine in ten within {slow:.2f} s")


def draw(queries: Sequence[Query], curves: dict[MethodName, Curves]) -> Figure:
    figure = Figure(figsize=(11, 3.9), dpi=110, layout="constrained")
    panels: list[tuple[MethodName, str, str]] = [
        ("mvss", "top1", "mvss: best match right"),
        ("default", "top1", "default: best match right"),
        ("default", "right", "default: located and right"),
    ]
    for axes, (method, measure, title) in zip(figure.subplots(1, 3), panels, strict=True):
        for order, marker in zip(ORDERS, "os^Dv", strict=True):
            points = curve(queries, curves[method][order], measure)
            print(title, order, *(f"{kb:.1f} kB {share:.1f}" for kb, share in points), sep=" | ")
            axes.semilogx(*zip(*points, strict=True), marker=marker, markersize=4, label=order)
        ticks = [10, 20, 30, 40] if method == "mvss" else [1, 2, 5, 10, 20, 50]
        axes.set_xticks(ticks, list(map(str, ticks)))
        axes.minorticks_off()
        axes.set(title=title, xlabel="kB sent (median)", ylabel="%, mean of the sets", ylim=(30, 100))
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(title="order of keypoints", loc="upper left", ncols=2)
    figure.suptitle(f"Accuracy after each level, on {len(queries)} queries")
    return figure


def report_orders(queries: Sequence[Query], curves: dict[MethodName, Curves], plot: Path) -> None:
    for order in ORDERS:
        print_figures(f"mvss in {order} order", stopped(queries, curves["mvss"][order]))
    draw(queries, curves).savefig(plot)


def sample_of(queries: Sequence[Query], every: int) -> list[Query]:
    return [query for query in queries if query.set_name != UNKNOWN][::every]


def _json_bytes(row: object) -> int:
    return len(json.dumps(row, separators=(",", ":")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("--photos", type=Path, default=DEFAULT_FOLDER)
    parser.add_argument("--plot", type=Path, default=Path("docs/images/progressive.png"))
    parser.add_argument("--every", type=int, default=8, help="compare the orders on every n-th known query")
    arguments = parser.parse_args()
    queries = read_queries(arguments.photos)
    with Library.open(arguments.library) as library:

        def source_of(query: Query) -> Source:
            return Source(decode(read_photo(query.path)), library.extractor().embedder())

        for name, outcomes in compare_with_whole(library, queries, source_of).items():
            print_figures(name, outcomes)
        sample = sample_of(queries, arguments.every)
        served = [method.name for method in METHODS.values() if method.progression]
        curves = {name: trace_orders(library, sample, source_of, name) for name in served}
    report_orders(sample, curves, arguments.plot)


if __name__ == "__main__":
    main()
