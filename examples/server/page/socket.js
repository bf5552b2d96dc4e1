// As much of a Socket.IO client as this page needs: text events over a WebSocket. It calls
// `handlers[name]` for each event, and `handlers.closed` before it tries again. It gives `emit`.
/* exported connect */
function connect(query, handlers) {
  const url = new URL("/socket.io/", location.href.replace(/^http/, "ws"));
  url.search = new URLSearchParams({ EIO: 4, transport: "websocket", ...query });
  let socket;

  function open() {
    let watchdog;
    let patience = 20_000;
    socket = new WebSocket(url);
    const close = () => {
      clearTimeout(watchdog);
      socket.onmessage = socket.onclose = null;
      socket.close();
      handlers.closed();
      setTimeout(open, 2_000);
    };
    socket.onclose = close;
    socket.onmessage = ({ data }) => {
      if (data.startsWith("0")) {
        const { pingInterval, pingTimeout } = JSON.parse(data.slice(1));
        patience = pingInterval + pingTimeout;
        socket.send("40");
      } else if (data === "2") {
        socket.send("3");
      } else if (data.startsWith("42")) {
        const [name, ...values] = JSON.parse(data.slice(2));
        handlers[name]?.(...values);
      } else if (data === "41") {
        return close();
      }
      // A connection can die without closing, as when a phone changes networks.
      clearTimeout(watchdog);
      watchdog = setTimeout(close, patience);
    };
  }

  open();
  return (...event) => {
    if (socket.readyState === WebSocket.OPEN) socket.send(`42${JSON.stringify(event)}`);
  };
}

