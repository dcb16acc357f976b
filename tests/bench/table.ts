/** Prints rows as a Markdown table, ready for the docs. */
export function printTable(head: string[], rows: string[][]): void {
  const widths = head.map((_, i) => Math.max(3, ...[head, ...rows].map((row) => row[i].length)));
  const line = (cells: string[]) =>
    `| ${cells.map((cell, i) => cell.padEnd(widths[i])).join(" | ")} |`;
  console.log(
    [head, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n") + "\n",
  );
}
