"""The named texts that Apple's and Android's videos carry, and that converters copy into other containers."""

import re
from collections.abc import Mapping
from dataclasses import replace

from ...core.earth import Position
from ..claim import Claim, camera_name, first_timed, merged, stated_error, time_claim
from ..coordinates import parse_number, position_of, sexagesimal

_APPLE = "com.apple.quicktime."
_POSITIONS = (_APPLE + "location.iso6709", "location", "©xyz", "@xyz")
_TIMES = (_APPLE + "creationdate", "date", "©day", "@day")
_MAKES = (_APPLE + "make", "com.android.manufacturer", "make", "©mak", "@mak", "manu")
_MODELS = (_APPLE + "model", "com.android.model", "model", "©mod", "@mod", "©mdl", "modl", "cnmn", "mdln")
_ISO_6709 = re.compile(r"([-+])(\d{1,6})(\.\d*)?([-+])(\d{1,7})(\.\d*)?(?:[-+][\d.]+)?(?:CRS[^/]*)?/?")

# By their names in lower case.
Keys = Mapping[str, str]


def keys_claim(keys: Keys) -> Claim:
    def first(*names: str) -> str:
        return next(filter(None, map(keys.get, names)), "")

    placed = merged([_placed(keys[name]) for name in _POSITIONS if keys.get(name)])
    return replace(
        placed,
        error_m=stated_error(parse_number(first(_APPLE + "location.accuracy.horizontal"))),
        camera=camera_name(first(*_MAKES), first(*_MODELS), ""),
        content_id=first(_APPLE + "content.identifier") or None,
    ).with_time(first_timed(_timed(keys.get(name, "")) for name in _TIMES))


def _timed(text: str) -> Claim:
    claim = time_claim(text)
    return replace(claim, in_utc=bool(claim.taken_at) and text.endswith("Z"))


def _placed(text: str) -> Claim:
    try:
        # Under this name, people also type the name of a place.
        return Claim(position=iso_6709(text)) if re.search(r"\d.*[-+]\d", text) else Claim()
    except ValueError as error:
        return Claim(problem=str(error))


def iso_6709(text: str) -> Position | None:
    """`+55.6985+013.1950+012.3/`. Longer numbers hold minutes and seconds too. Raises ValueError."""
    match = _ISO_6709.fullmatch(text)
    if not match:
        raise ValueError(f"the position {text[:40]!r} is not in ISO 6709")
    extra = max(0, len(match[2]) - 2)
    # Android and DJI leave out the leading zeros of plain degrees.
    if extra % 2 or (len(match[5]) != 3 + extra if extra else len(match[5]) > 3):
        raise ValueError(f"the position {text[:40]!r} has too many digits")

    def degrees(sign: str, digits: str, fraction: str | None) -> float:
        whole = len(digits) - extra
        fields = [digits[:whole], *re.findall("..", digits[whole:])]
        parts = [*map(float, fields[:-1]), float(fields[-1] + (fraction or ""))]
        if any(part > 60 for part in parts[1:]):
            raise ValueError(f"the position {text[:40]!r} is not degrees, minutes and seconds")
        return -sexagesimal(parts) if sign == "-" else sexagesimal(parts)

    return position_of(degrees(*match.groups()[:3]), degrees(*match.groups()[3:]))
