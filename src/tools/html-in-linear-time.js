// Two steps of the HTML converter take quadratic time: seconds for a page of 400 KB. Only its own thread loads this.
import { Visitor } from "node-html-markdown/dist/visitor.js";
import { HTMLElement } from "node-html-parser";

/** The parser looks for each new text among all its siblings, in order to move it. */
export function mendParser() {
  const { appendChild } = HTMLElement.prototype;
  HTMLElement.prototype.appendChild = function (node) {
    if (node.parentNode === this) node.parentNode = null;
    return appendChild.call(this, node);
  };
}

const TAIL = 256;

/**
 * The visitor copies all its output so far for every node. A node looks only at the last few characters before it, so
 * the rest is set aside meanwhile.
 */
export function mendVisitor() {
  const { visitNode } = Visitor.prototype;
  let last = { text: "", head: "", tail: "" };
  Visitor.prototype.visitNode = function (...visit) {
    const { result } = this;
    if (result.text.length < 4 * TAIL) return visitNode.apply(this, visit);
    // Slicing a joined string would copy it, so the parts of the last one are kept.
    const before = result.text === last.text ? last : { head: "", tail: result.text };
    const head = before.head + before.tail.slice(0, -TAIL);
    result.text = before.tail.slice(-TAIL);
    visitNode.apply(this, visit);
    last = { text: head + result.text, head, tail: result.text };
    result.text = last.text;
  };
}
