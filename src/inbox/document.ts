import { createHash } from "node:crypto";
import { HEADERS } from "./http.ts";
import script from "./page/main.tsx?bundle";
import style from "./page/styles/index.css?bundle";

const hashOf = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

// Hashes rather than 'self', which would admit every script of the host's origin.
const POLICY = [
  "default-src 'none'",
  `script-src ${hashOf(script)}`,
  `style-src ${hashOf(style)}`,
  "connect-src 'self'",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect width="24" height="24" rx="7" fill="#0f766e"/><path d="m7 12.5 3.5 3.5 6.5-8" fill="none" stroke="#fff" stroke-width="2.5" stroke-linecap="round" stroke-linejoin="round"/></svg>`;

const HTML = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content">
<title>Assent inbox</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<style>${style}</style>
</head>
<body>
<noscript>The inbox needs JavaScript. In a terminal, run: assent approvals</noscript>
<div id="app"></div>
<script type="module">${script}</script>
</body>
</html>`;

/** The whole page in one response, so that it works at any path. It is the same for everyone and holds no data. */
export function documentResponse(status = 200): Response {
  const headers = { ...HEADERS, "content-type": "text/html; charset=utf-8", "content-security-policy": POLICY };
  return new Response(HTML, { status, headers });
}
