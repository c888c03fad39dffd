import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AssentError, messageOf } from "../core/errors.ts";

/** The default secret. It is kept, so that an open page and a bookmark outlive the server. */
export function keptSecret(assentHome: string): string {
  const file = join(assentHome, "inbox-secret");
  try {
    if (!existsSync(file)) create(assentHome, file);
    const secret = readFileSync(file, "utf8").trim();
    if (!secret) throw new Error("it is empty");
    return secret;
  } catch (error) {
    throw new AssentError(
      "store_failed",
      `The inbox cannot keep its secret in ${file}: ${messageOf(error)}. Delete that file, or set ASSENT_INBOX_SECRET.`,
      { cause: error },
    );
  }
}

/** Of two servers that start together, both end up reading the same whole file. */
function create(folder: string, file: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const draft = `${file}.${process.pid}`;
  try {
    writeFileSync(draft, randomBytes(24).toString("base64url"), { mode: 0o600 });
    linkSync(draft, file);
  } catch (error) {
    if (!existsSync(file)) throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

/** The link carries the secret, and after that the page's own header. A cookie would go to every port of the host. */
export function carriesSecret(request: Request, secret: string): boolean {
  const header = request.headers.get("authorization");
  const [given, expected] =
    header && /^Bearer /i.test(header)
      ? [header.slice("Bearer ".length), encodeURIComponent(secret)]
      : [new URL(request.url).searchParams.get("secret") ?? "", secret];
  return timingSafeEqual(digest(given), digest(expected));
}
