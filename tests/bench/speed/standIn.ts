import { type Handler, ModelServer } from "../../support/server.ts";

/** A model that keeps no calls, since a benchmark makes very many. */
export function standIn(handler?: Handler): ModelServer {
  const server = new ModelServer((call) => {
    server.calls = [];
    return handler?.(call);
  });
  return server;
}
