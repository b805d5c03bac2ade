// The audit page's two views of a point: close to it, and in its whole frame.
import { $, loadImage, setAspect } from "/static/common.js";

const CLOSE_SIDES = [0.3, 0.12, 0.6]; // the close view's side at each zoom, over the picture's short side
const WHOLE_WIDTH_PX = 1280;
const KEPT_PICTURES = 4;

const pictures = new Map(); // by point id: a promise of the image, or of null if it cannot be loaded
let zoom = 0;
let shown = null;

/** Starts to load a point's frame, unless that is done already. */
export function preload(point) {
  if (!pictures.has(point.id)) {
    const image = new Image();
    const loading = loadImage(image, `/points/${point.id}.jpg`).then((loaded) => (loaded ? image : null));
    pictures.set(point.id, loading);
    if (pictures.size > KEPT_PICTURES) pictures.delete(pictures.keys().next().value);
  }
  return pictures.get(point.id);
}

function drawClose({ image, point }) {
  const canvas = $("#close");
  const context = canvas.getContext("2d");
  const { naturalWidth: width, naturalHeight: height } = image;
  const scale = canvas.width / (CLOSE_SIDES[zoom] * Math.min(width, height));
  context.reset();
  context.imageSmoothingQuality = "high";
  context.translate(canvas.width / 2, canvas.height / 2);
  context.scale(scale, scale);
  context.drawImage(image, -point.x * width, -point.y * height);
}

function drawWhole({ image, point }) {
  const canvas = $("#whole");
  canvas.width = Math.min(WHOLE_WIDTH_PX, image.naturalWidth);
  canvas.height = (canvas.width * image.naturalHeight) / image.naturalWidth;
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  setAspect(canvas.width, canvas.height);
  $("#ring").style.left = `${100 * point.x}%`;
  $("#ring").style.top = `${100 * point.y}%`;
}

/** Draws a point's two views. Resolves to whether they are on the screen. */
export async function showPoint(point) {
  const image = await preload(point);
  shown = image && { image, point };
  if (!shown) {
    pictures.delete(point.id);
    for (const canvas of [$("#close"), $("#whole")]) canvas.getContext("2d").reset();
    return false;
  }
  drawClose(shown);
  drawWhole(shown);
  return true;
}

/** Goes to the close view's next magnification. */
export function nextZoom() {
  zoom = (zoom + 1) % CLOSE_SIDES.length;
  if (shown) drawClose(shown);
}
