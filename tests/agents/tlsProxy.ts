import { outcomeOf } from "../support/project.ts";
import type { Rig } from "./rig.ts";

/**
 * Stands in for an HTTPS host whose address a CLI does not let us change. The CLI is given a
 * proxy on loopback, which hands every connection to `answer`, and a certificate to trust.
 */
export async function standInFor(
  host: string,
  { project, env }: Rig,
  answer: (request: Request) => Response | Promise<Response>,
): Promise<AsyncDisposable> {
  const openssl = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem " +
    `-subj /CN=${host} -addext subjectAltName=DNS:${host}`;
  (await outcomeOf(project.spawn(openssl.split(" ")))).exits(0);
  const address = { hostname: "127.0.0.1", port: 0 };
  const tls = { cert: project.read("cert.pem"), key: project.read("key.pem") };
  const server = Deno.serve({ ...address, ...tls, onListen() {} }, answer);

  async function tunnel(client: Deno.Conn) {
    await client.read(new Uint8Array(4096));
    await client.write(new TextEncoder().encode("HTTP/1.1 200 OK\r\n\r\n"));
    const upstream = await Deno.connect({ ...address, port: server.addr.port });
    await Promise.allSettled([
      client.readable.pipeTo(upstream.writable),
      upstream.readable.pipeTo(client.writable),
    ]);
  }
  const proxy = Deno.listen(address);
  const tunnels = (async () => {
    const open = [];
    for await (const client of proxy) open.push(tunnel(client));
    await Promise.all(open);
  })();

  env.HTTPS_PROXY = `http://127.0.0.1:${proxy.addr.port}`;
  env.NO_PROXY = "127.0.0.1";
  env.NODE_EXTRA_CA_CERTS = project.path("cert.pem");
  return {
    async [Symbol.asyncDispose]() {
      proxy.close();
      await Promise.all([tunnels, server.shutdown()]);
    },
  };
}
