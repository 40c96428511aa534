// Takes a photo from the user, and shows its answer. Whatever comes from the library is set as text, never as HTML.

import { json, request, token } from "./api.js";
import { LibraryMap, metresText } from "./map.js";

const element = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");
const positionText = (spot) => (spot.latitude === null ? "" : `${spot.latitude.toFixed(5)}, ${spot.longitude.toFixed(5)}`);

const map = new LibraryMap(element("map"));
let library = null;
let asking = new AbortController();

function notify(id, text) {
  element(id).textContent = text;
  element(id).hidden = !text;
}

function lock(locked) {
  element("unlock").hidden = !locked;
  element("main").hidden = locked;
}

function report(error, prefix = "", refusal = "The token has changed, as it does when the service restarts.") {
  if (error.status !== 401) return notify("problem", prefix ? `${prefix}: ${error.message}` : sentence(error.message));
  lock(true);
  notify("token-problem", token.get() ? refusal : "");
  element("token").select();
}

async function readLibrary() {
  library = await json("v1/library");
  const size = [counted(library.photos, "photo"), library.places && counted(library.places, "place")];
  element("library").textContent = library.photos
    ? size.filter(Boolean).join(" · ")
    : "The library is empty. Fill it with: placeprint add FOLDER";
  element("tile-host").textContent = `(contacts ${new URL(library.tiles).host})`;
}

async function start(refusal) {
  token.adopt();
  try {
    await readLibrary();
  } catch (error) {
    return report(error, "", refusal);
  }
  const wasLocked = element("main").hidden;
  lock(false);
  if (wasLocked) element("choose").focus();
  await map.showAll();
}

async function locate(file) {
  if (!file || element("main").hidden) return;
  asking.abort();
  asking = new AbortController();
  const { signal } = asking;
  clear();
  element("working").textContent = "Looking for this place…";
  try {
    if (library && file.size > library.max_bytes) {
      throw new Error(`the file is beyond the limit of ${library.max_bytes / 1e6} MB`);
    }
    const body = new FormData();
    body.append("photo", file);
    show(await json("v1/explain", { method: "POST", body, signal }));
  } catch (error) {
    if (!signal.aborted) report(error, file.name);
  }
  if (!signal.aborted) element("working").textContent = "";
}

function clear() {
  for (const id of ["problem", "query", "answer", "evidence"]) element(id).hidden = true;
  element("invitation").hidden = false;
  map.showAnswer(null);
}

function show({ answer, query, saliency, region_notes, comparisons }) {
  const located = answer.status === "located";
  const radius = answer.radius_m && `within ${metresText(answer.radius_m)}`;
  element("query").src = query;
  element("answer").className = answer.status;
  element("verdict").textContent = answer.status;
  element("place").textContent = located ? (answer.place ?? positionText(answer)) : "No place to name";
  element("detail").textContent = located
    ? [answer.place && positionText(answer), radius].filter(Boolean).join(" · ")
    : sentence(answer.reason);
  element("town").textContent = [...new Set([answer.town ?? answer.state, answer.country])].filter(Boolean).join(", ");
  element("town").hidden = element("town-credit").hidden = !answer.country;
  element("meter").value = answer.confidence;
  element("confidence").textContent = `${Math.floor(100 * answer.confidence + 1e-9)}%`;
  element("saliency").src = saliency;
  element("saliency-caption").textContent = regionsText(region_notes);
  element("evidence-title").textContent = located ? "Best matches" : "Closest photos, none convincing";
  element("matches").replaceChildren(...comparisons.map((comparison) => matchItem(comparison, answer.matches)));
  element("matches").querySelector("button")?.click();
  element("invitation").hidden = true;
  element("query").hidden = element("answer").hidden = false;
  element("evidence").hidden = !comparisons.length;
  element("answer").focus({ preventScroll: true });
  map.showAnswer(answer);
}

function regionsText(notes) {
  const reasons = new Set(notes.map((note) => note.discounted).filter(Boolean));
  const discounts = [...reasons].map((reason) => {
    const regions = notes.filter((note) => note.discounted === reason).map((note) => note.region);
    return `Discounted, since ${reason}: ${regions.join(", ")}.`;
  });
  return [`What stands out, and how much each of ${counted(notes.length, "region")} counts.`, ...discounts].join(" ");
}

function pairsText(pairs) {
  const listed = pairs.map((pair) => `${pair.region} with ${pair.their_region} (${Math.round(100 * pair.share)}%)`);
  return listed.length ? ` Region pairs that carry it: ${listed.join(", ")}.` : "";
}

function matchItem({ id, correspondences, region_pairs, drawing }, matches) {
  const index = matches.findIndex((match) => match.id === id);
  const match = matches[index];
  const item = element("match").content.cloneNode(true);
  const button = item.querySelector("button");
  button.title = match.path;
  item.querySelector(".rank").textContent = index + 1;
  item.querySelector("strong").textContent = match.place ?? match.path.split("/").pop();
  item.querySelector("small").textContent = counted(correspondences, "shared point");
  showThumbnail(item.querySelector("img"), id);
  button.addEventListener("click", () => {
    for (const each of element("matches").querySelectorAll("button")) each.setAttribute("aria-pressed", each === button);
    const name = match.path.split("/").slice(-2).join("/");
    element("comparison").src = drawing;
    const points = correspondences
      ? `Your photo and ${name}: ${counted(correspondences, "point")} agree on one geometry.`
      : `Your photo and ${name} have some likeness, but no points agree on one geometry.`;
    element("comparison-caption").textContent = points + pairsText(region_pairs);
  });
  return item;
}

// An <img> cannot send the token itself. If the photo has just been removed, its frame stays empty.
async function showThumbnail(image, id) {
  const jpeg = await request(`v1/photos/${id}/thumbnail`).then((response) => response.blob()).catch(() => null);
  if (!jpeg) return;
  image.onload = () => URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(jpeg);
}

for (const [button, input] of [["choose", "file"], ["shoot", "camera"]]) {
  element(button).addEventListener("click", () => element(input).click());
  element(input).addEventListener("change", ({ target }) => {
    locate(target.files[0]);
    // So that choosing the same file again counts as a change.
    target.value = "";
  });
}
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop") locate(event.dataTransfer.files[0]);
  });
}
addEventListener("paste", (event) => locate(event.clipboardData.files[0]));
element("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  token.set(element("token").value);
  start("That is not the token.");
});
// Opening a restarted service's link in this tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => start());
element("zoom-in").addEventListener("click", () => map.zoom(2));
element("zoom-out").addEventListener("click", () => map.zoom(0.5));
element("zoom-all").addEventListener("click", () => map.showAll());
element("streets").addEventListener("change", ({ target }) => {
  const tiles = target.checked ? library?.tiles : null;
  element("credit").hidden = !tiles?.includes("openstreetmap");
  map.showStreets(tiles);
});

start();
