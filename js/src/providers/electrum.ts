import { CovenantryError, messageOf, ValueError } from "../errors.js";
import { ask, askOver, type Given } from "../runtime.js";
import type { Network } from "../types.js";
import { DEFAULT_TIMEOUT, type Limits, Provider, type ProviderData } from "./provider.js";
import { type Request, Socket } from "./socket.js";

export interface ElectrumOptions extends Limits {
  /** Node.js 20 has no `WebSocket`, so there give that of the `ws` package. */
  readonly WebSocket?: new (url: string) => unknown;
  /** Lets contracts be deployed on the main network. **Nothing here has been audited.** */
  readonly allowUnaudited?: boolean;
}

/** The connection of the moment, which opens when a request needs one. */
class Link {
  network: Network | undefined;
  #socket: Socket | undefined;
  #greeting: Promise<Socket> | undefined;
  #isClosed = false;

  constructor(
    private readonly dial: () => Socket,
    private readonly limits: object,
  ) {}

  open(): Promise<Socket> {
    if (!this.#greeting || this.#socket?.isLost) this.#greeting = this.#greet();
    return this.#greeting;
  }

  async carry(request: Request): Promise<Given> {
    if (this.#isClosed) throw new CovenantryError("connection", "the provider has been closed");
    try {
      return await (await this.open()).exchange(request);
    } catch (error) {
      return { lost: this.#socket?.silence ?? messageOf(error) };
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#socket?.close();
  }

  async #greet(): Promise<Socket> {
    const socket = (this.#socket = this.dial());
    try {
      const carry = (request: Request) => socket.exchange(request);
      this.network = await askOver<Network, Request>(carry, "provider.greet", {
        ...this.limits,
        network: this.network,
      });
      return socket;
    } catch (error) {
      socket.close();
      throw error;
    }
  }
}

/**
 * Bitcoin Cash through an Electrum server, such as Fulcrum or `covenantry sim serve`. A lost
 * connection is opened again by the next request. The server is trusted for what is on the chain.
 */
export class ElectrumProvider extends Provider {
  readonly #link: Link;

  private constructor(data: ProviderData, link: Link) {
    super(data, (request: Request) => link.carry(request));
    this.#link = link;
  }

  /** Connects to a `ws://` or `wss://` address, and asks the server which network it is on. */
  static async connect(url: string, options: ElectrumOptions = {}): Promise<ElectrumProvider> {
    const { WebSocket: Class = globalThis.WebSocket, timeout = DEFAULT_TIMEOUT, ...rest } = options;
    if (!URL.canParse(url) || !/^wss?:$/.test(new URL(url).protocol)) {
      throw new ValueError("an Electrum server's address must start with ws:// or wss://", "url");
    }
    if (typeof Class !== "function") {
      throw new ValueError(
        "there is no WebSocket here: give that of the `ws` package",
        "WebSocket",
      );
    }
    const limits = { ...rest, timeout };
    const link = new Link(() => new Socket(() => new Class(url) as WebSocket, timeout), limits);
    await link.open();
    return new ElectrumProvider(
      ask("provider.electrum", { ...limits, network: link.network }),
      link,
    );
  }

  /** Hangs up for good. Node.js does not exit while a connection is open. */
  close(): void {
    this.#link.close();
  }
}
