import { ImageOff } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Loaded } from "../ui/hooks";

export const THUMBNAIL_PIXELS = 320;

export function Picture({ pixels, name }: { pixels: HTMLCanvasElement; name: string }) {
  const ref = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => ref.current?.getContext("2d")?.drawImage(pixels, 0, 0), [pixels]);
  return (
    <canvas ref={ref} role="img" aria-label={name} width={pixels.width} height={pixels.height} />
  );
}

export function Thumbnail({ loaded, name }: { loaded: Loaded<HTMLCanvasElement>; name: string }) {
  return (
    <span class="thumbnail">
      {loaded.value ? (
        <Picture pixels={loaded.value} name={name} />
      ) : loaded.failure ? (
        <ImageOff size={20} role="img" aria-label={`${name}, which cannot be shown`} />
      ) : (
        <span class="spinner" role="img" aria-label={`Loading ${name}`} />
      )}
    </span>
  );
}
