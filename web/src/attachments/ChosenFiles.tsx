import { Camera, FileText, Paperclip, X } from "lucide-preact";
import { useRef } from "preact/hooks";
import { Button } from "../ui/controls";
import { joined, onOneLine } from "../ui/format";
import { useLoaded, useMediaQuery } from "../ui/hooks";
import { isImage, sizeText, type Attached } from "./files";
import { decoded } from "./images";
import { Thumbnail, THUMBNAIL_PIXELS } from "./Picture";
import type { Files } from "./useFiles";

export function AttachButtons({ files }: { files: Files }) {
  const hasCamera = useMediaQuery("(pointer: coarse)");
  return (
    <span class="attach-buttons">
      <Picker files={files} />
      {hasCamera && <Picker files={files} isCamera />}
    </span>
  );
}

function Picker({ files, isCamera }: { files: Files; isCamera?: boolean }) {
  const input = useRef<HTMLInputElement>(null);
  const label = isCamera ? "Take a photo" : "Attach files";
  return (
    <>
      <Button
        kind="quiet"
        icon={isCamera ? Camera : Paperclip}
        aria-label={label}
        title={label}
        isBusy={files.isAdding && !isCamera}
        disabled={!files.isOpen}
        onClick={() => input.current?.click()}
      />
      <input
        ref={input}
        type="file"
        hidden
        {...(isCamera ? { accept: "image/*", capture: "environment" } : { multiple: true })}
        onChange={({ currentTarget }) => {
          files.add([...(currentTarget.files ?? [])]);
          currentTarget.value = ""; // The same file can then be chosen again.
        }}
      />
    </>
  );
}

export function ChosenFiles({ files }: { files: Files }) {
  if (files.isDraggedOver) return <p class="drop-target">Drop the files to attach them</p>;
  return files.list.length ? (
    <ul class="attachments chosen" aria-label="Files to send">
      {files.list.map((file, index) => (
        <li key={`${index} ${file.name} ${file.bytes.length}`} class="file-chip">
          {isImage(file.bytes) ? <Preview file={file} /> : <FileText size={18} />}
          <span class="grow">
            <span class="truncated">{onOneLine(file.name)}</span>
            <span class="hint truncated">
              {joined(sizeText(file.bytes.length), file.isConverted && "converted")}
            </span>
          </span>
          <Button
            kind="quiet"
            icon={X}
            aria-label={`Remove ${onOneLine(file.name)}`}
            disabled={!files.isOpen || files.isAdding}
            onClick={() => files.remove(file)}
          />
        </li>
      ))}
    </ul>
  ) : null;
}

function Preview({ file }: { file: Attached }) {
  const loaded = useLoaded(() => decoded(file.bytes, THUMBNAIL_PIXELS), file.name, file);
  return <Thumbnail loaded={loaded} name={onOneLine(file.name)} />;
}
