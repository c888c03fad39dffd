export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const figure = (value) =>
  value.toLocaleString("en-US", value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

/** The median, and half the range as a share of it. */
export function withSpread(values) {
  const middle = median(values);
  const spread = Math.round((50 * (Math.max(...values) - Math.min(...values))) / Math.abs(middle));
  return figure(middle) + (spread > 0 ? ` ±${spread}%` : "");
}

export function printTable(head, rows) {
  const line = (cells) => `| ${head.map((_, column) => cells[column] ?? "").join(" | ")} |`;
  const rule = `|---|${"--:|".repeat(head.length - 1)}`;
  console.log([line(head), rule, ...rows.map(line), ""].join("\n"));
}
