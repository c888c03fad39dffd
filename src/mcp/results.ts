import { jsonCopy } from "../core/json.ts";
import type { McpToolResult } from "../core/mcp.ts";
import { type Arguments, type MediaBlock, type TextBlock, textOf } from "../core/messages.ts";
import type { ToolOutput } from "../core/tool.ts";

const MAX_TEXT = 100_000;
const MAX_IMAGES = 20;
/** In base64. A provider that refuses an image refuses every later request of that conversation. */
const MAX_IMAGE_LENGTH = 5 * 1024 * 1024;
const MAX_IMAGES_LENGTH = 2 * MAX_IMAGE_LENGTH;
const IMAGE_TYPE = /^image\/(png|jpeg|gif|webp)$/;

type Block = TextBlock | MediaBlock;

const text = (value: string): TextBlock => ({ type: "text", text: value });

function media(mimeType: unknown, data: unknown, what: string): Block {
  const type = String(mimeType ?? "unknown type")
    .toLowerCase()
    .replace("/jpg", "/jpeg");
  if (!IMAGE_TYPE.test(type)) return text(`[${what} (${type}) cannot be shown.]`);
  if (typeof data !== "string" || !data || /[^\w+/=\s-]/.test(data)) return text(`[${what} is not base64 data.]`);
  if (data.length > MAX_IMAGE_LENGTH) return text(`[${what} is left out: it is larger than 5 MB.]`);
  // Providers take only the plain form: padded, and with no line breaks.
  return {
    type: "image",
    source: { type: "base64", media_type: type, data: Buffer.from(data, "base64").toString("base64") },
  };
}

function blockOf(item: Arguments | undefined): Block {
  switch (item?.type) {
    case "text":
      return text(typeof item.text === "string" ? item.text : (JSON.stringify(item.text) ?? ""));
    case "image":
      return media(item.mimeType, item.data, "An image");
    case "audio":
      return media(item.mimeType, item.data, "A recording");
    case "resource_link":
      return text([`Resource ${item.uri}`, item.title ?? item.name, item.description].filter(Boolean).join(": "));
    case "resource": {
      const { uri, text: body, mimeType, blob } = item.resource ?? {};
      if (typeof body === "string") return text(`Resource ${uri}:\n${body}`);
      if (/^text\//.test(mimeType)) return text(`Resource ${uri}:\n${Buffer.from(String(blob), "base64")}`);
      return media(mimeType, blob, `Resource ${uri}`);
    }
    default:
      return text(`[Content of the type ${item?.type} cannot be shown.]`);
  }
}

function bounded(blocks: Block[]): Block[] {
  const kept: Block[] = [];
  const room = { text: MAX_TEXT, images: MAX_IMAGES, imageLength: MAX_IMAGES_LENGTH };
  for (const block of blocks) {
    if (block.type === "text") {
      // Half of a surrogate pair is not valid in a provider's JSON.
      const start = block.text.slice(0, Math.max(room.text, 0)).replace(/[\ud800-\udbff]$/, "");
      if (start.trim()) kept.push(text(start));
      room.text -= block.text.length;
    } else if (block.source.type === "base64") {
      room.images -= 1;
      room.imageLength -= block.source.data.length;
      if (room.images >= 0 && room.imageLength >= 0) kept.push(block);
    }
  }
  if (room.text < 0) kept.push(text(`[${-room.text} more characters are left out. Ask for less at a time.]`));
  if (room.images < 0 || room.imageLength < 0) kept.push(text("[Further images are left out. Ask for fewer.]"));
  return kept;
}

/** A server's result as the model is given it. */
export function toOutput(result: McpToolResult): ToolOutput {
  const { content, structuredContent, isError, is_error } = result ?? {};
  if (!Array.isArray(content) && structuredContent === undefined) {
    throw new Error('The tool ran, but its result is not of the form {content: [{type: "text", text: "…"}]}.');
  }
  const blocks = (content ?? []).map(blockOf);
  // Most servers repeat their structured content as text, and the model needs it only once.
  if (structuredContent !== undefined) {
    const json = JSON.stringify(jsonCopy(structuredContent, "The tool ran, but its result"));
    if (!repeats(textOf(blocks), structuredContent)) blocks.push(text(json));
  }
  const kept = bounded(blocks);
  return {
    content: kept.some(({ type }) => type !== "text") ? kept : textOf(kept) || "(no output)",
    isError: Boolean(isError || is_error),
  };
}

/** Whether the text is that value as JSON, or is its only field. */
function repeats(shown: string, structured: unknown): boolean {
  const bare = (json: string): string => json.replace(/\s/g, "");
  const fields = Object.values(structured ?? {});
  const forms = [structured, ...(fields.length === 1 ? fields : [])];
  return forms.some((form) => form === shown || bare(JSON.stringify(form) ?? "") === bare(shown));
}
