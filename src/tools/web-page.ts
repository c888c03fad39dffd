import { messageOf } from "../core/errors.ts";
import type { RunContext, ToolOutput } from "../core/tool.ts";
import { onThread } from "../workspace/threads.ts";
import { webUrl } from "../workspace/web-address.ts";
import { isBinary, utf16Of } from "./encoding.ts";
import { sizeOf } from "./file-access.ts";
import { checkMediaSize, mediaBlock, mediaTypeOf } from "./media.ts";
import type { WebFetchInput } from "./web-fetch.ts";
import { download, MAX_BODY_BYTES } from "./web-request.ts";

const PAGE_CHARS = 30_000;
const CONVERSION_MS = 15_000;
const CONVERSION_MB = 512;

export async function fetchPage(input: WebFetchInput, context: RunContext): Promise<ToolOutput> {
  const { extract_text = true, offset = 0 } = input;
  const asked = webUrl(input.url);
  const { url, status, contentType, body, cut } = await download(asked, context);
  const isError = status < 200 || status >= 300;
  const mediaType = mediaTypeOf(body);
  if (mediaType && !cut && !isError) {
    checkMediaSize(url.href, mediaType, body.length);
    return { content: [mediaBlock(mediaType, body)] };
  }
  if (mediaType || isBinary(body)) {
    throw new Error(`${url.href} gave HTTP ${status} and binary data that cannot be shown. Download it with Bash.`);
  }

  const source = decode(body, contentType);
  const isHtml = /html/i.test(contentType || source.slice(0, 100));
  const text = isHtml && extract_text ? await toMarkdown(source, url, context.signal) : source;
  const end = offset + PAGE_CHARS;
  const parts = [
    isError && `HTTP ${status} from ${url.href}`,
    !isError && url.href !== asked.href && `(Redirected to ${url.href})`,
    text.slice(offset, end).replace(/\p{Surrogate}/gu, "") || `(The page has ${text.length} characters of text.)`,
    end < text.length && `(Characters ${offset}-${end} of ${text.length}. Go on with offset ${end}.)`,
    cut && `(Only the first ${sizeOf(MAX_BODY_BYTES)} were downloaded.)`,
  ];
  return { content: parts.filter(Boolean).join("\n"), isError };
}

function decode(body: Buffer, contentType: string): string {
  const declared =
    /charset=["']?([\w-]+)/i.exec(contentType) ??
    /<meta[^>]+charset=["']?([\w-]+)/i.exec(body.toString("latin1", 0, 1024));
  try {
    return new TextDecoder(utf16Of(body) ?? declared?.[1]).decode(body);
  } catch {
    // Servers name charsets that do not exist.
    return body.toString();
  }
}

/** The converter is synchronous and a page can make it slow, so it gets a thread that can be ended. */
async function toMarkdown(html: string, url: URL, signal: AbortSignal): Promise<string> {
  const limits = { timeoutMs: CONVERSION_MS, signal, resourceLimits: { maxOldGenerationSizeMb: CONVERSION_MB } };
  try {
    return await onThread(new URL("./assent-html-worker.js", import.meta.url), { html, url: url.href }, limits);
  } catch (error) {
    signal.throwIfAborted();
    throw new Error(`Could not turn ${url.href} into Markdown: ${messageOf(error)}. Set extract_text to false.`);
  }
}
