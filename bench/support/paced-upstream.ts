// Usage: paced-upstream.ts EVENTS
// A provider that streams one event at a time, with pauses long enough that a proxy has passed each
// on before the next arrives. It prints its URL.
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { streamPieces } from "./replies.ts";

const PAUSE_MS = 5;
const pieces = streamPieces(Number(process.argv[2])).map((piece) => Buffer.from(piece));

const server = createServer((request, response) => {
  request.resume().on("end", () => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    let sent = 0;
    const pace = setInterval(() => {
      if (sent < pieces.length - 1) response.write(pieces[sent++]);
      else response.end(pieces[sent]);
    }, PAUSE_MS);
    response.on("close", () => clearInterval(pace));
  });
});
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});
