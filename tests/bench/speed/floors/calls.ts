// The floor for a run: the same calls, and nothing else.
const [url, tasks, concurrency] = Deno.args;
const body = JSON.stringify({
  model: "m",
  messages: [{ role: "user", content: "x".repeat(1000) }],
});
let left = Number(tasks);

await Promise.all(Array.from({ length: Number(concurrency) }, async () => {
  while (left-- > 0) {
    for (const _role of ["agent", "judge"]) {
      await (await fetch(`${url}/v1/chat/completions`, { method: "POST", body })).json();
    }
  }
}));
