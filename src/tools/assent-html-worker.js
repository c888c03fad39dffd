// Plain JavaScript, because a worker thread loads it by its file name, built or not.
import { parentPort, workerData } from "node:worker_threads";
import { NodeHtmlMarkdown } from "node-html-markdown";
import { mendParser, mendVisitor } from "./html-in-linear-time.js";

mendParser();
mendVisitor();

const { html, url } = workerData;
const converter = new NodeHtmlMarkdown({ ignore: ["svg", "template"], maxConsecutiveNewlines: 2, bulletMarker: "-" });

// The model can follow a link only if it is absolute.
const link = converter.translators.get("a");
converter.translators.set("a", (context) => {
  const href = context.node.getAttribute("href");
  if (href && URL.canParse(href, url)) context.node.setAttribute("href", new URL(href, url).href);
  return link(context);
});

parentPort.postMessage(converter.translate(html.replace(/<!doctype[^>]{0,200}>/i, "")));
