// A stand-in for a model, so that the demo needs no key. It writes a commit
// message, and keeps to a convention only if the skill's text mentions it.

const skill = Deno.readTextFileSync(Deno.env.get("SKILLTRACK_SKILL")!);
const task = await new Response(Deno.stdin.readable).text();
const asksFor = (convention: string): boolean => skill.includes(convention);

const change = task.split(".")[0];
const type = /^Fix/.test(change) ? "fix" : /^Document/.test(change) ? "docs" : "feat";
const scope = asksFor("scope") ? `(${change.split(" ").at(-1)})` : "";
const mark = asksFor("breaking") && task.includes("breaks") ? "!" : "";
const ticket = asksFor("ticket") && /Ticket (\d+)/.exec(task)?.[1];

console.log([
  asksFor("with a type") ? `${type}${scope}${mark}: ` : "",
  asksFor("lower case") ? change.toLowerCase() : change,
  asksFor("no full stop") ? "" : ".",
  ticket ? `\n\nCloses #${ticket}` : "",
].join(""));
