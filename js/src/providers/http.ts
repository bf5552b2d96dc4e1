import { messageOf, ValueError } from "../errors.js";
import { askOver, type Given } from "../runtime.js";
import type { Network, PubKey, Txid } from "../types.js";
import { DEFAULT_TIMEOUT, type Limits, Provider, type ProviderData } from "./provider.js";

/** The runtime refuses a longer reply, so no more of one is read. */
const MAX_REPLY = 32 << 20;

export interface HttpOptions extends Limits {
  /** The service does not say which it is on: `"main"` unless given. Give none for a simulated ledger. */
  readonly network?: Exclude<Network, "simulated">;
  /** The id that `covenantry probe` printed for this network. Deploying there needs it. */
  readonly probe?: Txid;
  /** For a service that cannot name spenders: keys among whose payments to look for calls. */
  readonly watch?: readonly PubKey[];
}

interface Request {
  path: string;
  /** A content type and a text. */
  post: [string, string] | null;
}

async function textOf(response: Response): Promise<string> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  while (reader && text.length <= MAX_REPLY) {
    const { done, value } = await reader.read();
    if (done) return text;
    text += value;
  }
  await reader?.cancel();
  return text;
}

async function carry(base: string, timeout: number, { path, post }: Request): Promise<Given> {
  try {
    const response = await fetch(base + path, {
      ...(post && { method: "POST", headers: { "Content-Type": post[0] }, body: post[1] }),
      cache: "no-store",
      redirect: "manual",
      signal: AbortSignal.timeout(timeout),
    });
    const retryAfter = response.headers.get("Retry-After");
    return { text: await textOf(response), status: response.status, retryAfter, now: Date.now() };
  } catch (error) {
    return { lost: messageOf(error) };
  }
}

/**
 * OP_CAT Layer's HTTP API, or a ledger that `covenantry sim serve` shares in it. It has been tested
 * against simulated services, and never against the live one.
 */
export class HttpProvider extends Provider {
  /** Connects to the address before `/api/v1`. */
  static async connect(url: string, options: HttpOptions = {}): Promise<HttpProvider> {
    if (!URL.canParse(url) || !/^https?:$/.test(new URL(url).protocol)) {
      throw new ValueError("the service's address must start with http:// or https://", "url");
    }
    const { timeout = DEFAULT_TIMEOUT } = options;
    const carrier = (request: Request) => carry(url.replace(/\/+$/, ""), timeout, request);
    const data = await askOver<ProviderData, Request>(carrier, "provider.http", {
      ...options,
      timeout,
    });
    return new HttpProvider(data, carrier);
  }
}
