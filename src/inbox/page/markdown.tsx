import MarkdownIt, { type Token } from "markdown-it";
import { type ComponentChild, h, type JSX } from "preact";
import { useMemo } from "preact/hooks";
import { visible } from "../../core/visible.ts";

// Images would call out to a server of the model's choosing. A reference's definition would be text that nobody sees.
const parser = new MarkdownIt({ html: false }).disable(["image", "reference"]);
parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);

function element(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.hidden) return children;
  if (token.tag === "ol") return <ol start={Number(token.attrGet("start") ?? 1)}>{children}</ol>;
  if (token.tag !== "a") return h(token.tag, null, children);
  const href = String(token.attrGet("href"));
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, children);
}

function leaf(token: Token): ComponentChild {
  if (token.children) return nodesOf(token.children);
  if (token.type === "softbreak") return " ";
  if (token.type === "hardbreak" || token.type === "hr") return h(token.tag, null);
  const text = visible(token.content);
  if (token.type === "code_inline") return <code>{text}</code>;
  return token.block ? <pre>{text}</pre> : text;
}

/** Tokens become elements directly, so no string is ever read as HTML. */
function nodesOf(tokens: Token[]): ComponentChild[] {
  const parents: { token: Token; siblings: ComponentChild[] }[] = [];
  let nodes: ComponentChild[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      parents.push({ token, siblings: nodes });
      nodes = [];
      continue;
    }
    const parent = token.nesting === -1 ? parents.pop() : undefined;
    const node = parent ? element(parent.token, nodes) : leaf(token);
    nodes = parent?.siblings ?? nodes;
    nodes.push(node);
  }
  return nodes;
}

export function Markdown({ text }: { text: string }): JSX.Element {
  return useMemo(() => <div class="prose">{nodesOf(parser.parse(text, {}))}</div>, [text]);
}
