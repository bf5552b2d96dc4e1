// One WebSocket to an Electrum server. It pairs replies with requests, and reads no more of them.

import { messageOf } from "../errors.js";
import type { Given } from "../runtime.js";

export interface Request {
  method: string;
  params: unknown;
}

/** Which request a message answers. Without an id it is a complaint, or nonsense, that all get. */
function addressee(text: string): number | "all" | "none" {
  try {
    const { id, method } = JSON.parse(text) as { id?: unknown; method?: unknown };
    if (method !== undefined) return "none";
    return typeof id === "number" ? id : "all";
  } catch {
    return "all";
  }
}

export class Socket {
  /** Why the server is out of reach, once it is. */
  silence: string | undefined;
  isLost = false;
  readonly #timeout: number;
  readonly #waiting = new Map<number, (given: Given) => void>();
  #socket: WebSocket | undefined;
  /** What waits for the connection to open. */
  #unsent: string[] | undefined = [];
  #requests = 0;

  constructor(dial: () => WebSocket, timeout: number) {
    this.#timeout = timeout;
    try {
      this.#listen((this.#socket = dial()));
    } catch (error) {
      this.#lose(messageOf(error));
    }
  }

  exchange({ method, params }: Request): Promise<Given> {
    if (this.isLost) return Promise.resolve(this.#loss());
    const id = ++this.#requests;
    return new Promise((resolve) => {
      const timer = setTimeout(
        () => this.#lose(`no reply came in ${this.#timeout} ms`),
        this.#timeout,
      );
      this.#waiting.set(id, (given) => {
        clearTimeout(timer);
        this.#waiting.delete(id);
        resolve(given);
      });
      const text = JSON.stringify({ jsonrpc: "2.0", id, method, params });
      if (this.#unsent) this.#unsent.push(text);
      else this.#socket?.send(text);
    });
  }

  close(): void {
    if (this.isLost) return;
    this.isLost = true;
    this.#socket?.close();
    this.#waiting.forEach((answer) => answer(this.#loss()));
  }

  #listen(socket: WebSocket): void {
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      this.#unsent?.forEach((text) => socket.send(text));
      this.#unsent = undefined;
    };
    socket.onerror = () => this.#lose("the WebSocket failed");
    socket.onclose = () => this.#lose("the server hung up");
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      const text = typeof data === "string" ? data : new TextDecoder().decode(data);
      const to = addressee(text);
      this.#waiting.forEach((answer, id) => {
        if (to === id || to === "all") answer({ text, id });
      });
    };
  }

  #lose(why: string): void {
    if (!this.isLost) this.silence = why;
    this.close();
  }

  #loss(): Given {
    return { lost: this.silence ?? "the connection was closed" };
  }
}
