// Draws the stage's three canvases. Each costs as much as the stage has pixels, however large the frame is.

export const NOT_SURE = 255;
export const NOT_SURE_COLOUR = "#f2f2f2";
const TINT_ALPHA = 92;
const SHADOW = packColour("#000000", 150); // just outside an outline, so that it shows on coral of any colour
const HATCH_PERIOD_PX = 8;
const SHARP_FROM_SCALE = 4; // pixels this large are shown as squares
const CLICK_RADIUS_PX = 5;

/** Packs #rrggbb and an alpha into one pixel of an ImageData. */
function packColour(colour, alpha) {
  return new Uint32Array(Uint8Array.of(...Uint8Array.fromHex(colour.slice(1)), alpha).buffer)[0];
}

/** Gives a canvas's context, blank and of this size. */
function blankContext(canvas, [width, height], pixelRatio) {
  const size = [Math.round(width * pixelRatio), Math.round(height * pixelRatio)];
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(pixelRatio, pixelRatio);
  return context;
}

export function drawPicture(canvas, viewport, picture) {
  const context = blankContext(canvas, viewport.stageSize, devicePixelRatio);
  if (!picture) return;
  const { x, y, width, height } = viewport.rect;
  context.imageSmoothingEnabled = width / picture.width < SHARP_FROM_SCALE;
  context.drawImage(picture, x, y, width, height);
}

/** Finds the label's row or column under each of the stage's, and under one more at either end. -1 is outside. */
function sampledIndices(stageSide, start, side, labelSide) {
  return Int32Array.from({ length: stageSide + 2 }, (_, index) => {
    const fraction = (index - 0.5 - start) / side;
    return fraction >= 0 && fraction < 1 ? Math.floor(fraction * labelSide) : -1;
  });
}

/** Samples the labels at each pixel of the stage, with a border of one pixel. */
function labelsOnStage(viewport, { values, size }) {
  const { x, y, width, height } = viewport.rect;
  const columns = sampledIndices(viewport.stageSize[0], x, width, size[0]);
  const rows = sampledIndices(viewport.stageSize[1], y, height, size[1]);
  const sampled = new Uint8Array(columns.length * rows.length);
  for (let row = 0; row < rows.length; row++) {
    if (rows[row] < 0) continue;
    const source = rows[row] * size[0];
    const target = row * columns.length;
    for (let column = 0; column < columns.length; column++) {
      if (columns[column] >= 0) sampled[target + column] = values[source + columns[column]];
    }
  }
  return sampled;
}

function paletteOf(classes, alpha) {
  const palette = new Uint32Array(256);
  for (const { id, colour } of classes) palette[id] = packColour(colour, alpha);
  palette[NOT_SURE] = packColour(NOT_SURE_COLOUR, alpha);
  return palette;
}

/** Tints and outlines the labels. An outline is one pixel of the screen at any zoom, and "not sure" is hatched. */
export function drawLabels(canvas, viewport, labels, classes, { outlineOnly }) {
  const context = blankContext(canvas, viewport.stageSize, 1);
  if (!labels) return;
  const [width, height] = viewport.stageSize;
  const sampled = labelsOnStage(viewport, labels);
  const stride = width + 2;
  const outlines = paletteOf(classes, 255);
  const tints = paletteOf(classes, outlineOnly ? 0 : TINT_ALPHA);
  const image = context.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let y = 0; y < height; y++) {
    for (let x = 0, at = (y + 1) * stride + 1; x < width; x++, at++) {
      const value = sampled[at];
      const isEdge =
        sampled[at - 1] !== value ||
        sampled[at + 1] !== value ||
        sampled[at - stride] !== value ||
        sampled[at + stride] !== value;
      if (isEdge) pixels[y * width + x] = value ? outlines[value] : SHADOW;
      else if (value === NOT_SURE && !outlineOnly && (x + y) % HATCH_PERIOD_PX === 0) pixels[y * width + x] = SHADOW;
      else pixels[y * width + x] = tints[value];
    }
  }
  context.putImageData(image, 0, 0);
}

/** Gives the middle of the pixel under a point, as the server takes it. */
function pixelCentre(point, size) {
  return point.map((fraction, axis) => Math.floor(fraction * size[axis]) + 0.5);
}

function drawPath(context, { action, points, width_px: widthPx, colour }, size, scale) {
  context.beginPath();
  const [x, y] = pixelCentre(points[0], size);
  context.moveTo(x + 0.01, y); // beside it, so that a single point leaves a dot
  for (const point of points) context.lineTo(...pixelCentre(point, size));
  context.lineCap = "round";
  context.lineJoin = "round";
  context.lineWidth = action === "brush" ? widthPx : 2 / scale;
  context.fillStyle = `${colour}88`;
  context.strokeStyle = action === "brush" ? `${colour}88` : "white";
  if (action === "lasso") context.fill("evenodd");
  context.stroke();
}

function drawRing(context, centre, radius, colour, scale) {
  context.beginPath();
  context.arc(...centre, radius, 0, 2 * Math.PI);
  context.strokeStyle = colour;
  context.lineWidth = 1.5 / scale;
  context.stroke();
}

/** Draws what is not part of the label: paths that are not saved yet, the last object's clicks, and the brush. */
export function drawInk(canvas, viewport, size, { paths, clicks, brush }) {
  const context = blankContext(canvas, viewport.stageSize, devicePixelRatio);
  const { x, y, width, height } = viewport.rect;
  const scale = viewport.scale;
  context.transform(width / size[0], 0, 0, height / size[1], x, y);
  for (const path of paths) drawPath(context, path, size, scale);
  for (const [clickX, clickY, positive] of clicks) {
    const centre = [clickX * size[0], clickY * size[1]];
    drawRing(context, centre, CLICK_RADIUS_PX / scale, positive ? "white" : "black", scale);
  }
  if (brush) drawRing(context, pixelCentre(brush.point, size), brush.widthPx / 2, "white", scale);
}
