// As much of a Socket.IO client as this page needs: text events over a WebSocket.

const RETRY_MS = 1_000;

export interface Connection {
  emit(name: string, ...values: unknown[]): void;
  /** Closes it for good. */
  stop(): void;
}

/** Calls `hear` for each event, and `closed` whenever the connection is lost and tried again. */
export function connect(
  query: Record<string, string>,
  hear: (name: string, value: unknown) => void,
  closed: () => void,
): Connection {
  const url = new URL("/socket.io/", location.href.replace(/^http/, "ws"));
  url.search = new URLSearchParams({ EIO: "4", transport: "websocket", ...query }).toString();
  let socket: WebSocket;
  let timer: number | undefined;
  let patience = 20_000;

  function stop(): void {
    clearTimeout(timer);
    removeEventListener("online", retry);
    socket.onmessage = socket.onclose = null;
    socket.close();
  }

  function retry(): void {
    stop();
    closed();
    timer = setTimeout(open, RETRY_MS);
  }

  // A connection can die without closing, as when a phone changes networks.
  function watch(): void {
    clearTimeout(timer);
    timer = setTimeout(retry, patience);
  }

  function receive({ data }: MessageEvent<string>): void {
    watch();
    if (data.startsWith("0")) {
      const times: { pingInterval: number; pingTimeout: number } = JSON.parse(data.slice(1));
      patience = times.pingInterval + times.pingTimeout;
      socket.send("40");
    } else if (data === "2") {
      socket.send("3");
    } else if (data.startsWith("42")) {
      const [name, value]: [string, unknown] = JSON.parse(data.slice(2));
      hear(name, value);
    } else if (data === "41") {
      retry();
    }
  }

  function open(): void {
    socket = new WebSocket(url);
    socket.onclose = retry;
    socket.onmessage = receive;
    addEventListener("online", retry);
    watch();
  }

  open();
  return {
    emit(...event: unknown[]): void {
      if (socket.readyState === WebSocket.OPEN) socket.send(`42${JSON.stringify(event)}`);
    },
    stop,
  };
}
