// The floor for a history: read the file and parse each line.
for (const line of Deno.readTextFileSync(Deno.args[0]).split("\n")) {
  if (line) JSON.parse(line);
}
