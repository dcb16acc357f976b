// Preloaded into the CLI, this makes a minute pass in a second.
const SPEED = 60;

const { now } = Date;
const start = now();
Date.now = () => start + (now() - start) * SPEED;

const { setTimeout } = globalThis;
Object.assign(globalThis, {
  setTimeout: (run: () => void, ms = 0) => setTimeout(run, ms / SPEED),
});
