export type Query = Record<string, string | number | boolean | undefined>;

export interface RequestOptions {
  query?: Query;
  /** A Blob is sent as it is, anything else as JSON. */
  body?: unknown;
  signal?: AbortSignal;
}

export class ApiError extends Error {
  /** `status` is 0 if there was no answer. */
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : `${error}`);

// Behind a proxy, weir may be under a prefix.
const ROOT = location.pathname.replace(/\/[^/]+\/?$/, "");

export function queryText(query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, `${value}`])).toString();
  return text && `?${text}`;
}

async function errorOf(response: Response): Promise<ApiError> {
  const body = await response.json().catch(() => undefined);
  const message = body?.error?.message ?? `The gateway answered with status ${response.status}.`;
  return new ApiError(message, response.status);
}

/** The gateway, as one key sees it. The key only ever travels in a header. */
export class Api {
  constructor(
    private readonly key: string,
    readonly onRevoked: (reason: string) => void = () => {},
  ) {}

  async fetch(method: string, path: string, options: RequestOptions = {}): Promise<Response> {
    const { query, body, signal } = options;
    const isFile = body instanceof Blob;
    const type = isFile ? "application/octet-stream" : "application/json";
    const response = await fetch(ROOT + path + queryText(query), {
      method,
      signal,
      headers: { authorization: `Bearer ${this.key}`, "content-type": type },
      body: isFile ? body : JSON.stringify(body),
    }).catch(() => {
      throw new ApiError("The gateway cannot be reached.", 0);
    });
    if (response.ok) return response;
    const error = await errorOf(response);
    if (error.status === 401) this.onRevoked(error.message);
    throw error;
  }

  async send<T>(method: string, path: string, options?: RequestOptions): Promise<T> {
    return (await this.fetch(method, path, options)).json();
  }

  get<T>(path: string, query?: Query): Promise<T> {
    return this.send("GET", path, { query });
  }

  post<T>(path: string, body: unknown = {}): Promise<T> {
    return this.send("POST", path, { body });
  }

  /** A link could not carry the key. */
  async download(path: string, query: Query, fileName: string): Promise<void> {
    const file = await (await this.fetch("GET", path, { query })).blob();
    const link = document.createElement("a");
    link.href = URL.createObjectURL(file);
    link.download = fileName;
    link.click();
    URL.revokeObjectURL(link.href);
  }
}
