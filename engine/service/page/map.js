// A Web Mercator map on a canvas. The service gathers the photos in view on a grid, so any library draws as fast.
// A point is {x, y}, each from 0 to 1 across the world. `scale` is the world's width in pixels.

import { json } from "./api.js";

const EQUATOR_M = 40075017;
const TILE = 256;
const CLOSEST = TILE * 2 ** 20;
const CLOSEST_FIT = TILE * 2 ** 17;
const TILES_KEPT = 300;
const RADIANS = Math.PI / 180;
const KEYS = { ArrowLeft: [-60, 0], ArrowRight: [60, 0], ArrowUp: [0, -60], ArrowDown: [0, 60] };

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const shortest = (across) => across - Math.round(across);
const latitudeOf = (y) => (y <= 0 ? 90 : y >= 1 ? -90 : Math.atan(Math.sinh(Math.PI * (1 - 2 * y))) / RADIANS);
const longitudeOf = (x) => 360 * shortest(x - 0.5);
const wrapped = (degrees) => 360 * shortest(degrees / 360);
const degreesApart = (a, b) => Math.max(Math.abs(a.latitude - b.latitude), Math.abs(wrapped(a.longitude - b.longitude)));
const hasPosition = (spot) => spot.latitude !== null;

function pointOf({ latitude, longitude }) {
  const y = 0.5 - Math.asinh(Math.tan(latitude * RADIANS)) / (2 * Math.PI);
  return { x: longitude / 360 + 0.5, y: clamp(y, 0, 1) };
}

export const metresText = (metres) => (metres < 1000 ? `${Math.ceil(metres)} m` : `${+(metres / 1000).toFixed(1)} km`);

export class LibraryMap {
  #canvas;
  #pen;
  #centre = { x: 0.5, y: 0.5 };
  #scale = 2 * TILE;
  #cells = [];
  #answer = null;
  #tileUrl = null;
  #tiles = new Map();
  #loading = new AbortController();
  #timer;
  #frame;

  constructor(canvas) {
    this.#canvas = canvas;
    this.#pen = canvas.getContext("2d");
    new ResizeObserver(() => this.#redraw()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#redraw());
    this.#listen(canvas);
  }

  async showAll() {
    // The world's cells are hundreds of kilometres wide. A closer look splits them, and counts if it loses no photo.
    let cells = await this.#load({});
    for (const halfSide of [8, 0.5, 0.03]) {
      if (!cells?.length) break;
      const view = viewAround(cells, halfSide);
      if (!view) break;
      const closer = await this.#load(view);
      if (closer && photosIn(closer) < photosIn(cells)) break;
      cells = closer;
    }
    if (cells?.length) this.#fit(cells.map(pointOf));
  }

  showAnswer(answer) {
    this.#answer = answer;
    const spots = answer ? [answer, ...answer.matches].filter(hasPosition) : [];
    // A poor match on another continent must not shrink the answer to a speck.
    const near = (spot) => !hasPosition(answer) || degreesApart(spot, answer) < 0.05;
    if (spots.length) this.#fit(spots.filter(near).map(pointOf));
    this.#redraw();
  }

  showStreets(tileUrl) {
    this.#tileUrl = tileUrl;
    this.#redraw();
  }

  zoom(factor, [across, down] = [0, 0]) {
    const before = this.#scale;
    this.#scale = clamp(before * factor, Math.max(TILE, this.#canvas.clientWidth), CLOSEST);
    const shift = this.#scale / before - 1;
    this.#pan(across * shift, down * shift);
  }

  #pan(across, down) {
    const { x, y } = this.#centre;
    const margin = Math.min(0.5, this.#canvas.clientHeight / 2 / this.#scale);
    this.#centre = { x: x + across / this.#scale, y: clamp(y + down / this.#scale, margin, 1 - margin) };
    this.#redraw();
    this.#loading.abort();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#load(this.#view()), 120);
  }

  #fit(points) {
    const xs = points.map(({ x }) => points[0].x + shortest(x - points[0].x));
    const ys = points.map(({ y }) => y);
    const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    const { clientWidth, clientHeight } = this.#canvas;
    this.#centre = { x: (left + right) / 2, y: (top + bottom) / 2 };
    this.#scale = Math.min(CLOSEST_FIT, (0.6 * clientWidth) / (right - left), (0.6 * clientHeight) / (bottom - top));
    this.zoom(1);
  }

  #view() {
    const { x, y } = this.#centre;
    const across = this.#canvas.clientWidth / 2 / this.#scale;
    const down = this.#canvas.clientHeight / 2 / this.#scale;
    const sides = across < 0.499 ? { west: longitudeOf(x - across), east: longitudeOf(x + across) } : {};
    return { south: latitudeOf(y + down), north: latitudeOf(y - down), ...sides };
  }

  // Null if it failed or was overtaken. The dots already drawn then stay.
  async #load(view) {
    clearTimeout(this.#timer);
    this.#loading.abort();
    this.#loading = new AbortController();
    const { signal } = this.#loading;
    const cells = await json(`v1/positions?${new URLSearchParams(view)}`, { signal }).catch(() => null);
    if (cells) {
      this.#cells = cells;
      this.#canvas.dataset.photos = photosIn(cells);
      this.#redraw();
    }
    return cells;
  }

  #listen(canvas) {
    let grip = null;
    const fromCentre = (event) => [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      grip = event;
    });
    canvas.addEventListener("pointermove", (event) => {
      if (grip?.pointerId !== event.pointerId) return;
      this.#pan(grip.clientX - event.clientX, grip.clientY - event.clientY);
      grip = event;
    });
    canvas.addEventListener("lostpointercapture", () => (grip = null));
    canvas.addEventListener("dblclick", (event) => this.zoom(2, fromCentre(event)));
    canvas.addEventListener("wheel", (event) => {
      // Until the map is clicked, the wheel scrolls the page.
      if (document.activeElement !== canvas) return;
      event.preventDefault();
      this.zoom(2 ** clamp(-event.deltaY / 200, -1, 1), fromCentre(event));
    });
    canvas.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in KEYS) this.#pan(...KEYS[event.key]);
      else if (["+", "=", "-"].includes(event.key)) this.zoom(event.key === "-" ? 0.5 : 2);
      else return;
      event.preventDefault();
    });
  }

  #redraw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    const canvas = this.#canvas;
    const style = getComputedStyle(canvas);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    this.#pen.scale(devicePixelRatio, devicePixelRatio);
    this.#pen.font = "600 12px system-ui, sans-serif";
    this.#drawGrid(colour);
    if (this.#tileUrl) this.#drawTiles();
    for (const cell of this.#cells) {
      this.#disc(this.#pixel(cell), Math.min(9, 4.5 + Math.log10(cell.photos)), colour("dot"), colour("land"));
    }
    if (this.#answer) this.#drawAnswer(this.#answer, colour);
    this.#drawScale(colour);
  }

  #pixel(spot) {
    const { x, y } = pointOf(spot);
    return [
      this.#canvas.clientWidth / 2 + shortest(x - this.#centre.x) * this.#scale,
      this.#canvas.clientHeight / 2 + (y - this.#centre.y) * this.#scale,
    ];
  }

  #metresAPixel(latitude) {
    return (EQUATOR_M * Math.cos(clamp(latitude, -85, 85) * RADIANS)) / this.#scale;
  }

  #disc([x, y], radius, fill, rim) {
    const pen = this.#pen;
    Object.assign(pen, { fillStyle: fill, strokeStyle: rim, lineWidth: 1.5 });
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }

  #drawGrid(colour) {
    const pen = this.#pen;
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const step = Math.min(30, roundStep((180 * 360) / this.#scale));
    const digits = Math.max(0, Math.ceil(-Math.log10(step) - 1e-9));
    const label = (degrees, signs) => `${Math.abs(degrees).toFixed(digits)}° ${signs[degrees < 0 ? 1 : 0]}`;
    const line = (box, text, x, y) => {
      pen.fillStyle = colour("grid");
      pen.fillRect(...box);
      pen.fillStyle = colour("faded");
      pen.fillText(text, x, y);
    };
    pen.save();
    pen.font = "11px system-ui, sans-serif";
    const west = 360 * (this.#centre.x - 0.5 - width / 2 / this.#scale);
    for (let n = Math.ceil(west / step), x; (x = ((n * step - west) / 360) * this.#scale) < width; n++) {
      line([Math.round(x), 0, 1, height], x < width - 130 ? label(wrapped(n * step), "EW") : "", x + 5, 16);
    }
    const { south, north } = this.#view();
    for (let n = Math.ceil(Math.max(south, -85) / step); n * step < Math.min(north, 85); n++) {
      const [, y] = this.#pixel({ latitude: n * step, longitude: 0 });
      line([0, Math.round(y), width, 1], y > 40 && y < height - 40 ? label(n * step, "NS") : "", 8, y - 5);
    }
    pen.restore();
  }

  #drawTiles() {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const z = clamp(Math.round(Math.log2(this.#scale / TILE)), 0, 19);
    const count = 2 ** z;
    const side = this.#scale / count;
    const left = this.#centre.x * this.#scale - width / 2;
    const top = this.#centre.y * this.#scale - height / 2;
    for (let y = Math.max(0, Math.floor(top / side)); y < count && y * side < top + height; y++) {
      for (let x = Math.floor(left / side); x * side < left + width; x++) {
        const url = this.#tileUrl.replace("{z}", z).replace("{x}", ((x % count) + count) % count).replace("{y}", y);
        const tile = this.#tile(url);
        if (tile.complete && tile.naturalWidth) this.#pen.drawImage(tile, x * side - left, y * side - top, side + 0.5, side + 0.5);
      }
    }
  }

  #tile(url) {
    if (!this.#tiles.has(url)) {
      if (this.#tiles.size >= TILES_KEPT) this.#tiles.delete(this.#tiles.keys().next().value);
      // OpenStreetMap's usage policy asks for a referrer.
      const tile = Object.assign(new Image(), { referrerPolicy: "origin", onload: () => this.#redraw(), src: url });
      this.#tiles.set(url, tile);
    }
    return this.#tiles.get(url);
  }

  #drawAnswer(answer, colour) {
    const pen = this.#pen;
    const located = hasPosition(answer);
    if (located && answer.radius_m) {
      const radius = answer.radius_m / this.#metresAPixel(answer.latitude);
      this.#disc(this.#pixel(answer), radius, `${colour("answer")}22`, `${colour("answer")}88`);
    }
    Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
    for (const [index, match] of [...answer.matches.entries()].reverse()) {
      if (!hasPosition(match)) continue;
      const [x, y] = this.#pixel(match);
      this.#disc([x, y], 10, colour("match"), colour("card"));
      pen.fillStyle = "#1c2422";
      pen.fillText(index + 1, x, y + 0.5);
    }
    if (!located) return;
    const [x, y] = this.#pixel(answer);
    const pin = new Path2D(`M${x} ${y - 5}c-7-9-13-15-13-23a13 13 0 0 1 26 0c0 8-6 14-13 23Z`);
    Object.assign(pen, { fillStyle: colour("answer"), strokeStyle: colour("card"), lineWidth: 2 });
    pen.fill(pin);
    pen.stroke(pin);
    this.#disc([x, y - 28], 4, colour("card"), colour("card"));
  }

  #drawScale(colour) {
    const pen = this.#pen;
    const metresAPixel = this.#metresAPixel(latitudeOf(this.#centre.y));
    const metres = roundStep(120 * metresAPixel);
    const bottom = this.#canvas.clientHeight - 14;
    Object.assign(pen, { fillStyle: this.#tileUrl ? "#1c2422" : colour("ink"), textAlign: "left", textBaseline: "bottom" });
    pen.fillRect(16, bottom, metres / metresAPixel, 2);
    pen.fillText(metresText(metres), 16, bottom - 3);
  }
}

// The largest of 1, 2 or 5 times a power of ten that is at most `limit`.
function roundStep(limit) {
  const power = 10 ** Math.floor(Math.log10(limit));
  return power * ([5, 2].find((factor) => factor * power <= limit) ?? 1);
}

function photosIn(cells) {
  return cells.reduce((sum, cell) => sum + cell.photos, 0);
}

// A view of so many degrees each way round the first cell. Null if another cell lies outside it.
function viewAround(cells, halfSide) {
  const { latitude, longitude } = cells[0];
  if (cells.some((cell) => degreesApart(cell, cells[0]) > halfSide)) return null;
  return {
    south: Math.max(-90, latitude - halfSide),
    north: Math.min(90, latitude + halfSide),
    west: wrapped(longitude - halfSide),
    east: wrapped(longitude + halfSide),
  };
}
