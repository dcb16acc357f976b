const THIS_MACHINE = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"]
  .flatMap((name) => [name, name.toLowerCase()]);

/** `fetch`, but never through a proxy to this machine, which the proxy would take for its own. */
export async function directFetch(url: URL, init: RequestInit): Promise<Response> {
  const isProxied = THIS_MACHINE.test(url.hostname) &&
    PROXY_VARIABLES.some((name) => Deno.env.get(name));
  if (!isProxied) return fetch(url, init);
  const client = clientWithoutProxy();
  try {
    return await fetch(url, { ...init, client });
  } finally {
    client.close();
  }
}

/** Deno has no option for this, but a client reads the environment only as it is made. */
function clientWithoutProxy(): Deno.HttpClient {
  const saved = PROXY_VARIABLES.map((name) => [name, Deno.env.get(name)] as const);
  for (const name of PROXY_VARIABLES) Deno.env.delete(name);
  try {
    return Deno.createHttpClient({});
  } finally {
    for (const [name, value] of saved) if (value !== undefined) Deno.env.set(name, value);
  }
}
