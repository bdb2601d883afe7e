// Usage: paced-upstream.ts REPLY_FILE
// A provider that reads each request to its end, and then sends a reply one piece at a time. A GET
// makes every open reply skip to its last piece. It prints its URL.
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import type { PacedReply } from "./upstreams.ts";

const reply: PacedReply = JSON.parse(readFileSync(process.argv[2], "utf8"));
const pieces = reply.pieces.map((piece) => Buffer.from(piece));
const type = pieces.length > 1 ? "text/event-stream" : "application/json";
const endings = new Set<() => void>();

const answer: http.RequestListener = (request, response) => {
  if (request.method === "GET") {
    for (const end of endings) end();
    response.end("{}");
    return;
  }
  request.resume().on("end", () => {
    response.setHeader("content-type", type);
    let sent = 0;
    const stop = () => {
      clearInterval(pace);
      endings.delete(end);
    };
    const end = () => {
      stop();
      response.end(pieces.at(-1));
    };
    const sendNext = () => (sent < pieces.length - 1 ? response.write(pieces[sent++]) : end());
    const pace = setInterval(sendNext, reply.pauseMs ?? 5);
    endings.add(end);
    response.on("close", stop);
    sendNext();
  });
};

const server = reply.serves ? https.createServer(reply.serves, answer) : http.createServer(answer);
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => {
  const { port } = server.address() as AddressInfo;
  console.log(`${reply.serves ? "https" : "http"}://127.0.0.1:${port}`);
});
