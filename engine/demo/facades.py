"""The fronts of imaginary buildings: walls, roofs, windows, shops and murals."""

import math
from dataclasses import dataclass
from random import Random

import cv2

from .canvas import CHALK, INK, Canvas, Colour, Point, mix

SHOP_HEIGHT = 4.0
_ROOF_ROOM = 7.0

_ROOFS = ("flat", "gable", "steps", "dome", "spires", "battlements", "pagoda", "mansard", "barrel", "sawtooth")
_WALLS = ("plaster", "brick", "stone", "bands", "planks", "timber", "diamonds", "columns")
_WINDOWS = ("sash", "arched", "pointed", "round", "ribbon", "shuttered", "balcony", "curtain")
_MURALS = ("flowers", "shards", "bubbles", "fish", "sunburst", "blocks", "ribbons", "eyes")

_PLASTERS: tuple[Colour, ...] = (
    *((250, 244, 232), (240, 220, 178), (244, 196, 96), (226, 150, 84), (206, 108, 76), (160, 72, 58), (244, 182, 164)),
    *(
        (176, 200, 160),
        (120, 176, 170),
        (164, 200, 226),
        (92, 126, 168),
        (190, 186, 180),
        (124, 104, 92),
        (198, 176, 204),
    ),
)
_PAINTS: tuple[Colour, ...] = (
    *((214, 64, 54), (240, 130, 52), (248, 196, 64), (110, 160, 84), (30, 122, 100), (44, 166, 176), (48, 104, 186)),
    *((36, 58, 108), (132, 76, 136), (236, 124, 134), (140, 44, 60), (186, 112, 66)),
)

# Shop names are made of parts: whole words would repeat from place to place and match, and loose letters can offend.
_NAME_STARTS = "Bel Mar Tor Vin Cas Lum Sol Fior Dor Pal Ver Zan Gal Riv Mont Kal Jas Quil Hav Olm Wend Est Brav Yv"
_NAME_ENDS = "ano ella ico etti ora esse ine ado ova ique ius ent ara ezzo wick by"


@dataclass(frozen=True, kw_only=True)
class Style:
    """What the buildings of one place have in common."""

    roof: str
    wall: str
    window: str
    mural: str
    storeys: int
    storey_height: float
    bay_width: float
    building_width: float
    awnings: bool
    wall_colours: tuple[Colour, ...]
    accents: tuple[Colour, ...]


def choose_style(rng: Random) -> Style:
    main_plaster, variety = rng.choice(_PLASTERS), rng.choice((0.15, 0.4, 1.0))
    return Style(
        roof=rng.choice(_ROOFS),
        wall=rng.choice(_WALLS),
        window=rng.choice(_WINDOWS),
        mural=rng.choice(_MURALS),
        storeys=rng.choice((1, 1, 2, 2, 3, 4)),
        storey_height=rng.uniform(2.5, 3.5),
        bay_width=rng.uniform(1.8, 3.2),
        building_width=rng.uniform(6, 13),
        awnings=rng.random() < 0.4,
        wall_colours=tuple(mix(main_plaster, plaster, variety) for plaster in rng.sample(_PLASTERS, 4)),
        accents=tuple(rng.sample(_PAINTS, 4)),
    )


def paint_facade(rng: Random, style: Style, width: float, storeys: int, colour: Colour, *, mural: bool) -> Canvas:
    eaves = eaves_height(style, storeys)
    canvas = Canvas(width, eaves + _ROOF_ROOM)
    trim = mix(colour, CHALK if sum(colour) < 640 else INK, 0.75)
    accent = rng.choice(style.accents)
    _wall(canvas, rng, style.wall, eaves, colour, trim)
    _roof(canvas, rng, style.roof, eaves, colour, mix(accent, INK, 0.3))
    canvas.box(0, eaves - 0.45, width, 0.3, mix(colour, INK, 0.5))
    canvas.box(0, eaves - 0.2, width, 0.35, trim)
    bays = max(2, round(width / style.bay_width))
    for storey in range(storeys):
        for bay in range(bays):
            x, y = (bay + 0.5) * width / bays, SHOP_HEIGHT + 0.6 + storey * style.storey_height
            _window(canvas, rng, style, (x, y), width / bays, trim, accent)
    if mural:
        art = _mural(rng, style, width * rng.uniform(0.6, 0.85), min(eaves - SHOP_HEIGHT - 1, rng.uniform(5, 9)))
        left = (width - art.width) / 2
        canvas.box(left - 0.2, SHOP_HEIGHT + 0.2, art.width + 0.4, art.height + 0.4, trim)
        canvas.paste(art, left, SHOP_HEIGHT + 0.4)
    _shop(canvas, rng, style, trim)
    canvas.weather(rng, 0.13, 0.3)
    return canvas


def eaves_height(style: Style, storeys: int) -> float:
    return SHOP_HEIGHT + storeys * style.storey_height + 0.5


def _wall(canvas: Canvas, rng: Random, kind: str, eaves: float, colour: Colour, trim: Colour) -> None:
    width = canvas.width
    canvas.box(0, 0, width, eaves, colour)
    step = rng.uniform(0.8, 1.3)
    if kind in ("brick", "stone"):
        long, high = (0.8 * step, 0.35) if kind == "brick" else (1.5 * step, 0.75)
        for _ in range(int(width * eaves / (long * high) * 0.4)):
            course = rng.randrange(int(eaves / high))
            x = (rng.randrange(int(width / long) + 1) - course % 2 / 2) * long
            canvas.box(
                x, course * high, long - 0.1, high - 0.1, mix(colour, rng.choice((INK, CHALK)), rng.random() / 3)
            )
    elif kind == "bands":
        for band in range(int(eaves / step)):
            canvas.box(0, band * step, width, step * 0.4, trim)
    elif kind in ("planks", "columns"):
        gap, thickness = (0.45 * step, 0.05) if kind == "planks" else (2.2 * step, 0.5)
        for post in range(int(width / gap) + 1):
            canvas.box(post * gap, 0, thickness + 0.05, eaves, mix(colour, INK, 0.4))
            canvas.box(post * gap, 0, thickness - 0.05, eaves, trim)
    elif kind in ("timber", "diamonds"):
        size = step * (2.4 if kind == "timber" else 1.1)
        for row in range(int(eaves / size)):
            top = eaves - row * size
            zigzag = [(n * size / 2, top - size * (n % 2)) for n in range(int(2 * width / size) + 3)]
            if kind == "timber":
                canvas.line([*zigzag, (width + size, top), (0, top)], 0.16, (70, 44, 34))
            else:
                canvas.polygon([*zigzag, (width + size, top)], mix(colour, trim, 0.6))


def _roof(canvas: Canvas, rng: Random, kind: str, eaves: float, wall: Colour, tiles: Colour) -> None:
    width, rise = canvas.width, rng.uniform(2.8, 4.8)
    middle = width / 2
    if kind == "gable":
        gable = [(0, eaves), (middle, eaves + rise), (width, eaves)]
        canvas.polygon(gable, wall)
        canvas.line(gable, 0.45, tiles)
    elif kind == "steps":
        for step in range(5):
            canvas.box(step * width / 11, eaves + step * rise / 5, width * (1 - step / 5.5), rise / 5, wall)
    elif kind in ("dome", "barrel"):
        radius = min(middle * 0.7, rise) if kind == "dome" else middle
        for rib in range(5):
            arc = [(math.cos(n * math.pi / 16) * (1 - rib / 5), math.sin(n * math.pi / 16)) for n in range(17)]
            canvas.polygon([(middle + radius * x, eaves + rise * y) for x, y in arc], mix(tiles, CHALK, rib % 2 / 3))
        canvas.line([(middle, eaves + rise), (middle, eaves + rise + 1.2)], 0.15, INK)
    elif kind == "spires":
        for x, height in ((1.1, rise), (middle, rise + 2), (width - 1.1, rise)):
            canvas.box(x - 0.9, eaves, 1.8, 1.5, wall)
            canvas.polygon([(x - 1.1, eaves + 1.5), (x, eaves + height), (x + 1.1, eaves + 1.5)], tiles)
    elif kind == "pagoda":
        for tier in range(3):
            reach, y = middle * (1 - 0.27 * tier), eaves + tier * 1.8
            canvas.box(middle - reach * 0.7, y - 0.6, reach * 1.4, 0.8, wall)
            sweep = ((-1, 0.7), (-0.85, 0), (0.85, 0), (1, 0.7), (0.75, 0.6), (0.45, 1.3), (-0.45, 1.3), (-0.75, 0.6))
            canvas.polygon([(middle + reach * x, y + up) for x, up in sweep], tiles)
    elif kind == "mansard":
        canvas.box(rng.uniform(1.5, width - 2.2), eaves, 0.7, 4, mix(wall, INK, 0.3))
        canvas.polygon([(0, eaves), (1.2, eaves + 2.8), (width - 1.2, eaves + 2.8), (width, eaves)], tiles)
    else:
        teeth = {"battlements": int(width / 1.3), "sawtooth": 3, "flat": 1}[kind]
        for tooth in range(teeth):
            x, long = tooth * width / teeth, width / teeth
            if kind == "sawtooth":
                canvas.polygon([(x, eaves), (x, eaves + rise / 2), (x + long, eaves)], tiles)
            else:
                canvas.box(x + 0.2 * long, eaves, 0.6 * long, 1.1, wall)
    if kind in ("gable", "steps", "barrel", "mansard"):
        canvas.disc(middle, eaves + 1.2, 0.75, CHALK)
        hands = [(middle + rng.uniform(-0.45, 0.45), eaves + 1.2 + rng.uniform(-0.45, 0.45)) for _ in range(2)]
        canvas.line([hands[0], (middle, eaves + 1.2), hands[1]], 0.08, INK)


def _window(canvas: Canvas, rng: Random, style: Style, sill: Point, bay: float, trim: Colour, accent: Colour) -> None:
    (x, y), kind = sill, style.window
    half = bay * {"ribbon": 0.46, "curtain": 0.46, "round": 0.3}.get(kind, 0.22)
    height = style.storey_height * {"ribbon": 0.4, "curtain": 0.85}.get(kind, 0.55)
    glass = (255, 214, 130) if rng.random() < 0.18 else mix((28, 40, 62), (130, 180, 215), rng.random() ** 2)
    for edge, colour in ((0.14, trim), (0, glass)):
        left, right, top = x - half - edge, x + half + edge, y + height + edge
        if kind == "round":
            canvas.disc(x, y + height / 2, half + edge, colour)
            continue
        canvas.box(left, y - edge, right - left, height + 2 * edge, colour)
        if kind == "arched":
            canvas.disc(x, y + height, half + edge, colour)
        elif kind == "pointed":
            canvas.polygon([(left, y + height), (x, top + 0.6 + edge), (right, y + height)], colour)
    if kind != "round" and rng.random() < 0.5:
        drawn = rng.uniform(0.2, 0.7) * height
        canvas.box(x - half, y + height - drawn, half * rng.choice((1, 2)), drawn, mix(accent, CHALK, rng.random()))
    canvas.box(x - 0.02, y, 0.04, height, trim)
    if kind == "sash":
        canvas.box(x - half, y + height * rng.uniform(0.4, 0.7), 2 * half, 0.05, trim)
    elif kind == "shuttered":
        for side in (x - 1.8 * half, x + half):
            canvas.box(side, y, 0.8 * half, height, accent)
    elif kind == "balcony":
        canvas.box(x - 1.7 * half, y - 0.25, 3.4 * half, 0.2, INK)
        canvas.line([(x + half * (n / 3 - 1.67), y + 0.7 * (n % 2 == 0)) for n in range(11)], 0.05, INK)
        canvas.box(x - 1.7 * half, y + 0.7, 3.4 * half, 0.05, INK)
    if kind not in ("ribbon", "curtain") and rng.random() < 0.3:
        for _ in range(4):
            bloom = rng.choice(((60, 120, 56), accent))
            canvas.disc(x + rng.uniform(-half, half), y + rng.uniform(-0.1, 0.2), rng.uniform(0.1, 0.24), bloom)


def _shop(canvas: Canvas, rng: Random, style: Style, trim: Colour) -> None:
    width, accent = canvas.width, rng.choice(style.accents)
    canvas.box(0.4, 0, width - 0.8, 2.8, trim)
    canvas.box(0.6, 0.5, width - 1.2, 2.1, (40, 48, 62))
    for _ in range(int(width * 2)):
        goods = mix(rng.choice(style.accents), CHALK, rng.random())
        x, y = rng.uniform(1, width - 1), rng.uniform(0.9, 2.1)
        canvas.oval(x, y, rng.uniform(0.1, 0.35), rng.uniform(0.1, 0.35), goods, rng.uniform(0, 180))
    door = rng.uniform(0.6, width - 1.9)
    canvas.box(door, 0, 1.3, 2.6, mix(accent, INK, 0.4))
    canvas.box(door + 0.25, 1.1, 0.8, 1.2, (170, 200, 215))
    if style.awnings:
        for stripe in range(int((width - 0.6) / 0.5)):
            colour = CHALK if stripe % 2 else accent
            canvas.box(0.3 + stripe * 0.5, 2.3, 0.5, 0.6, colour)
            canvas.disc(0.55 + stripe * 0.5, 2.3, 0.23, colour)
    sign = Canvas(max(4.6, width * rng.uniform(0.55, 0.85)), 1.1)
    board, letters = rng.sample((mix(accent, INK, 0.55), mix(accent, CHALK, 0.85)), 2)
    sign.box(0, 0, sign.width, sign.height, board)
    names = [rng.choice(_NAME_STARTS.split()) + rng.choice(_NAME_ENDS.split()) for _ in range(2)]
    name = " & ".join(names) if sign.width > 9 else names[0]
    lettering = cv2.cvtColor(sign.pixels, cv2.COLOR_RGBA2RGB)
    font, size, weight = cv2.FontFace(rng.choice(("sans", "italic"))), rng.randint(15, 19), rng.randint(400, 800)
    name = rng.choice((name, name.upper())) if sign.width > 5.5 else name
    left = (lettering.shape[1] - cv2.getTextSize((0, 0), name, (0, 0), font, size, weight)[2]) // 2
    cv2.putText(lettering, name, (left, 17), letters, font, size, weight)
    sign.pixels[..., :3] = lettering
    canvas.paste(sign, (width - sign.width) / 2, 2.9)


def _mural(rng: Random, style: Style, width: float, height: float) -> Canvas:
    canvas, kind = Canvas(width, height), style.mural
    ground, *colours = rng.sample((*style.accents, CHALK, INK), 6)
    canvas.box(0, 0, width, height, ground)
    count = int(width * height * 0.6) + 8
    for n in range(count):
        x, y, turn = rng.uniform(0, width), rng.uniform(0, height), rng.uniform(0, math.tau)
        size = 0.3 + 1.4 * (1 - n / count) ** 3  # Large shapes first, so that small ones stay in sight.
        first, second = rng.sample(colours, 2)
        ring = [
            (x + size * math.cos(turn + k * math.tau / 6), y + size * math.sin(turn + k * math.tau / 6))
            for k in range(6)
        ]
        if kind == "flowers":
            for k, petal in enumerate(ring):
                canvas.oval(*petal, size * 0.6, size * 0.33, first, math.degrees(turn) + 60 * k)
            canvas.disc(x, y, size * 0.45, second)
        elif kind == "shards":
            canvas.polygon(
                [(px + rng.uniform(-size, size), py + rng.uniform(-size, size)) for px, py in ring[::2]], first
            )
        elif kind == "bubbles":
            canvas.disc(x, y, size, first)
            canvas.disc(x + rng.uniform(-0.4, 0.4) * size, y, size * rng.uniform(0.3, 0.6), second)
        elif kind in ("fish", "eyes"):
            if kind == "fish":
                canvas.polygon([(x, y), *((1.6 * px - 0.6 * x, 1.6 * py - 0.6 * y) for px, py in ring[2:5:2])], second)
            canvas.oval(x, y, size * 1.2, size * 0.6, first, math.degrees(turn))
            eye, radius = (
                (((x + ring[0][0]) / 2, (y + ring[0][1]) / 2), size / 5) if kind == "fish" else ((x, y), size / 2)
            )
            canvas.disc(*eye, radius, CHALK)
            canvas.disc(*eye, radius / 2, INK)
        elif kind == "sunburst":
            for ray in ring:
                canvas.line([(x, y), ray], size / 5, first)
            canvas.disc(x, y, size * 0.45, second)
        elif kind == "blocks":
            canvas.box(x - size, y - size, size * rng.uniform(0.6, 2.4), size * rng.uniform(0.6, 2.4), first)
        else:
            canvas.line(
                [(x + size * (k - 6) / 4, y + size * math.sin(turn + k / 2) / 2) for k in range(13)], size / 3, first
            )
    return canvas
