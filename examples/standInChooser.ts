// A stand-in for a model with tools, so that the demo needs no key. It loads
// a skill if the task has one of the longer words of that skill's description.

interface ChatRequest {
  messages: { content: string }[];
}

const wordsIn = (text: string): string[] => text.toLowerCase().match(/[a-z]{6,}/g) ?? [];

/** Serves Chat Completions on a free port of this machine. */
export function serveChooser(): Deno.HttpServer<Deno.NetAddr> {
  return Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    if (request.method !== "POST") return new Response(null, { status: 404 });
    const { messages: [system, task] }: ChatRequest = await request.json();
    const name = [...system.content.matchAll(/^- (\S+): (.*)/gm)].find(([, , description]) =>
      wordsIn(description).some((word) => wordsIn(task.content).includes(word))
    )?.[1];
    const load = { name: "load_skill", arguments: JSON.stringify({ name }) };
    const message = name
      ? { role: "assistant", tool_calls: [{ id: "1", type: "function", function: load }] }
      : { role: "assistant", content: "No skill fits." };
    return Response.json({ choices: [{ message, finish_reason: name ? "tool_calls" : "stop" }] });
  });
}
