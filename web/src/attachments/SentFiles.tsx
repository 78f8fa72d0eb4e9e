import { base64 } from "@scure/base";
import { FileText } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Attachment } from "../conversation/entries";
import type { SessionProps } from "../sessions/SessionScreen";
import type { Host } from "../state/host";
import { Dialog } from "../ui/Dialog";
import { onOneLine } from "../ui/format";
import { useLoaded } from "../ui/hooks";
import { WhenLoaded } from "../ui/states";
import { sizeText, type Attached } from "./files";
import { decoded } from "./images";
import { Picture, Thumbnail, THUMBNAIL_PIXELS } from "./Picture";

const ENLARGED_PIXELS = 2048;

/** Thumbnails by the hash of their image, so that scrolling back does not fetch one again. */
export type Thumbnails = Map<string, HTMLCanvasElement>;

interface Props extends SessionProps {
  /** The seq of the prompt. */
  seq: number;
  thumbnails: Thumbnails;
}

export async function fetched(
  host: Host,
  place: { session: string; seq: number; index: number },
): Promise<Attached> {
  const upload = await host.call("attachment", place);
  return { name: upload.name, bytes: new Uint8Array(base64.decode(upload.base64)) };
}

export function SentFiles({ files, ...rest }: Props & { files: Attachment[] }) {
  return (
    <ul class="attachments" aria-label="Attachments">
      {files.map((file, index) => (
        <li key={index}>
          {file.kind === "image" ? (
            <SentImage {...rest} file={file} index={index} />
          ) : (
            <span class="file-chip">
              <FileText size={18} />
              <span class="truncated">{onOneLine(file.name)}</span>
              <span class="hint">{sizeText(file.size)}</span>
            </span>
          )}
        </li>
      ))}
    </ul>
  );
}

function SentImage(props: Props & { file: Attachment; index: number }) {
  const { host, session, seq, index, file, thumbnails } = props;
  const [isEnlarged, setEnlarged] = useState(false);
  const load = async (pixelsMax: number) =>
    decoded((await fetched(host, { session: session.id, seq, index })).bytes, pixelsMax);
  const loaded = useLoaded(async () => {
    const pixels = thumbnails.get(file.sha256) ?? (await load(THUMBNAIL_PIXELS));
    thumbnails.set(file.sha256, pixels);
    return pixels;
  }, file.sha256);
  const name = onOneLine(file.name);
  return (
    <>
      <button type="button" title={name} aria-haspopup="dialog" onClick={() => setEnlarged(true)}>
        <Thumbnail loaded={loaded} name={name} />
      </button>
      {isEnlarged && (
        <Dialog title={name} onClose={() => setEnlarged(false)}>
          <Enlarged load={() => load(ENLARGED_PIXELS)} name={name} />
        </Dialog>
      )}
    </>
  );
}

function Enlarged({ load, name }: { load: () => Promise<HTMLCanvasElement>; name: string }) {
  return (
    <WhenLoaded loaded={useLoaded(load, name)} what="the image">
      {(pixels) => <Picture pixels={pixels} name={name} />}
    </WhenLoaded>
  );
}
