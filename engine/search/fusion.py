"""The default method's second half: fuses the evidence into a ranking, a confidence and a radius."""

from collections.abc import Sequence

from .evidence import Evidence
from .verdict import Verdict


def judge(evidence: Sequence[Evidence], photos: int) -> Verdict:
    scored = [e.photo.as_match(e.look + 0.01 * min(30, e.inliers or 0), e.inliers) for e in evidence]
    scored.sort(key=lambda match: -match.score)
    if not scored:
        return Verdict(matches=[])
    return Verdict(matches=scored, spot=scored[0], confidence=min(1, scored[0].score), radius_m=25)
