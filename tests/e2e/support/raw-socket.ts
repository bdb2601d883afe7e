import { once } from "node:events";
import net from "node:net";
import { until } from "./wait.ts";

/** A TCP connection for saying what an HTTP client would not. */
export class RawSocket {
  /** Everything that has arrived, a character a byte. */
  text = "";
  closed = false;

  private constructor(readonly socket: net.Socket) {
    socket.setEncoding("latin1").on("data", (text: string) => {
      this.text += text;
    });
    // A reset is one of the ways in which a server may close.
    socket.on("error", () => {});
    socket.on("close", () => {
      this.closed = true;
    });
  }

  static async connect(port: number): Promise<RawSocket> {
    const socket = net.connect({ port, host: "127.0.0.1", noDelay: true });
    await once(socket, "connect");
    return new RawSocket(socket);
  }

  /** The status of each response so far, interim ones included. */
  get statuses(): number[] {
    return [...this.text.matchAll(/HTTP\/1\.[01] (\d{3}) /g)].map((match) => Number(match[1]));
  }

  write(data: string | Buffer): void {
    this.socket.write(data);
  }

  async untilResponses(count: number): Promise<number[]> {
    await until(() => this.closed || this.statuses.length >= count, `${count} responses arrive`);
    return this.statuses;
  }

  async untilClosed(): Promise<void> {
    await until(() => this.closed, "the server closes the connection");
  }
}

/** A request's head: requestHead("GET /v1/models", "Connection: close"). */
export function requestHead(methodAndPath: string, ...headers: string[]): string {
  return [`${methodAndPath} HTTP/1.1`, "Host: localhost", ...headers, "", ""].join("\r\n");
}
