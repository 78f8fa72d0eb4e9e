import { useEffect, useRef, useState } from "preact/hooks";
import { pause } from "../protocol/connection";
import { Failure } from "../protocol/failure";
import { Dialog } from "../ui/Dialog";
import { Problem } from "../ui/states";

const FRAME_MS = 150;

export function Scanner({
  onScanned,
  onClose,
}: {
  onScanned: (text: string) => void;
  onClose: () => void;
}) {
  const video = useRef<HTMLVideoElement>(null);
  const [failure, setFailure] = useState<Failure>();
  useEffect(() => {
    const closing = new AbortController();
    scan(video.current as HTMLVideoElement, closing.signal).then(
      (text) => {
        if (!text) return;
        onClose();
        onScanned(text);
      },
      (error: unknown) =>
        setFailure(
          new Failure("no_camera", `The camera cannot be used. ${String(error)}`, [
            "allow this site to use the camera, or paste the link instead",
          ]),
        ),
    );
    return () => closing.abort();
    // eslint-disable-next-line hooks/exhaustive-deps -- The camera starts once.
  }, []);
  return (
    <Dialog title="Scan the QR code" onClose={onClose}>
      {failure ? (
        <Problem failure={failure} />
      ) : (
        <video ref={video} muted playsInline aria-label="What the camera sees" />
      )}
    </Dialog>
  );
}

async function scan(video: HTMLVideoElement, signal: AbortSignal): Promise<string | undefined> {
  const { decodeQR } = await import("qr/decode.js");
  const stream = await navigator.mediaDevices.getUserMedia({
    video: { facingMode: "environment", width: 1280 },
  });
  try {
    video.srcObject = stream;
    await video.play();
    const canvas = Object.assign(document.createElement("canvas"), {
      width: video.videoWidth,
      height: video.videoHeight,
    });
    const context = canvas.getContext("2d", {
      willReadFrequently: true,
    }) as CanvasRenderingContext2D;
    while (!signal.aborted) {
      await pause(FRAME_MS);
      // A dark terminal draws the code inverted, so each frame is tried both ways.
      for (const operation of ["copy", "difference"] as const) {
        context.globalCompositeOperation = operation;
        context.fillStyle = "white";
        if (operation === "copy") context.drawImage(video, 0, 0);
        else context.fillRect(0, 0, canvas.width, canvas.height);
        try {
          return decodeQR(context.getImageData(0, 0, canvas.width, canvas.height));
        } catch {
          continue; // Most frames hold no code.
        }
      }
    }
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}
