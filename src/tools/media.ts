import type { MediaBlock } from "../core/messages.ts";
import { sizeOf } from "./file-access.ts";

/** Providers take images of 5 MB in base64. */
const MAX_IMAGE_BYTES = 3.75 * 1024 * 1024;
const MAX_PDF_BYTES = 10 * 1024 * 1024;
const PDF = "application/pdf";

const SIGNATURES: [mediaType: string, signature: RegExp][] = [
  ["image/png", /^\x89PNG\r\n/],
  ["image/jpeg", /^\xff\xd8\xff/],
  ["image/gif", /^GIF8[79]a/],
  ["image/webp", /^RIFF.{4}WEBP/s],
  [PDF, /^%PDF-\d/],
];

/** By content, not by name: a provider rejects a whole request over one mislabelled image. */
export function mediaTypeOf(start: Buffer): string | undefined {
  const head = start.toString("latin1", 0, 12);
  return SIGNATURES.find(([, signature]) => signature.test(head))?.[0];
}

export function checkMediaSize(name: string, mediaType: string, size: number): void {
  const [limit, cure] =
    mediaType === PDF ? [MAX_PDF_BYTES, "Extract its text with Bash."] : [MAX_IMAGE_BYTES, "Make a smaller copy."];
  if (size > limit)
    throw new Error(`${name} is ${sizeOf(size)}; the limit for ${mediaType} is ${sizeOf(limit)}. ${cure}`);
}

export function mediaBlock(mediaType: string, bytes: Buffer): MediaBlock {
  return {
    type: mediaType === PDF ? "document" : "image",
    source: { type: "base64", media_type: mediaType, data: bytes.toString("base64") },
  };
}
