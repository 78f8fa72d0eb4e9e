// Images are decoded to pixels and drawn on a canvas. So an attachment never gets an address, and
// the Content-Security-Policy need not allow blob: or data: images.
import type { Attached, Convert } from "./files";

const PHOTO_PIXELS_MAX = 2048;
const JPEG_QUALITY = 0.85;

/** The image on a white ground, with no side longer than `pixelsMax`. */
export async function decoded(bytes: Attached["bytes"], pixelsMax: number) {
  const image = await createImageBitmap(new Blob([bytes]));
  const scale = Math.min(1, pixelsMax / Math.max(image.width, image.height));
  const canvas = document.createElement("canvas");
  canvas.width = Math.ceil(image.width * scale);
  canvas.height = Math.ceil(image.height * scale);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("The browser has no memory left for images.");
  context.fillStyle = "#fff";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.imageSmoothingQuality = "high";
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  image.close();
  return canvas;
}

export const toJpeg: Convert = async (bytes) => {
  const canvas = await decoded(bytes, PHOTO_PIXELS_MAX);
  const jpeg = await new Promise<Blob | null>((resolve) =>
    canvas.toBlob(resolve, "image/jpeg", JPEG_QUALITY),
  );
  if (!jpeg) throw new Error("The image could not be encoded.");
  return new Uint8Array(await jpeg.arrayBuffer());
};
