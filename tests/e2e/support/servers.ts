// The servers other than a provider that weir talks to. Each is on loopback and ends with the test.
import { once } from "node:events";
import http, { type IncomingHttpHeaders } from "node:http";
import net, { type AddressInfo, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";

/** Listens on a free port, and gives the port. */
export async function listen(t: TestContext, server: net.Server): Promise<number> {
  const sockets: Socket[] = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

interface Received {
  headers: IncomingHttpHeaders;
  text: string;
  /** What the receiver answered. */
  status: number;
}

/** A webhook receiver that answers with whatever its `status` is at the time. */
export async function startReceiver(t: TestContext, status = 200) {
  const receiver = { url: "", status, received: [] as Received[] };
  const server = http.createServer(async (request, response) => {
    const body = await text(request);
    receiver.received.push({ headers: request.headers, text: body, status: receiver.status });
    response.writeHead(receiver.status).end();
  });
  receiver.url = `http://127.0.0.1:${await listen(t, server)}/hook`;
  return receiver;
}

/** A proxy that answers CONNECT with `status`, and tunnels only to this port on loopback. */
export async function startProxy(t: TestContext, targetPort: number, status = 200) {
  const proxy = { port: 0, tunnels: [] as { target?: string; headers: IncomingHttpHeaders }[] };
  const server = http.createServer().on("connect", (request, caller) => {
    proxy.tunnels.push({ target: request.url, headers: request.headers });
    const head = `HTTP/1.1 ${status} ${http.STATUS_CODES[status]}\r\n\r\n`;
    if (status !== 200) return void caller.end(head);
    const target = net.connect(targetPort, "127.0.0.1").on("error", () => caller.destroy());
    caller.on("close", () => target.destroy()).write(head);
    caller.pipe(target).pipe(caller);
  });
  proxy.port = await listen(t, server);
  return proxy;
}
