const RETRY_MS = 1_000;
export function connect(query, hear, closed) {
    const url = new URL("/socket.io/", location.href.replace(/^http/, "ws"));
    url.search = new URLSearchParams({ EIO: "4", transport: "websocket", ...query }).toString();
    let socket;
    let timer;
    let patience = 20_000;
    function stop() {
        clearTimeout(timer);
        removeEventListener("online", retry);
        socket.onmessage = socket.onclose = null;
        socket.close();
    }
    function retry() {
        stop();
        closed();
        timer = setTimeout(open, RETRY_MS);
    }
    function watch() {
        clearTimeout(timer);
        timer = setTimeout(retry, patience);
    }
    function receive({ data }) {
        watch();
        if (data.startsWith("0")) {
            const times = JSON.parse(data.slice(1));
            patience = times.pingInterval + times.pingTimeout;
            socket.send("40");
        }
        else if (data === "2") {
            socket.send("3");
        }
        else if (data.startsWith("42")) {
            const [name, value] = JSON.parse(data.slice(2));
            hear(name, value);
        }
        else if (data === "41") {
            retry();
        }
    }
    function open() {
        socket = new WebSocket(url);
        socket.onclose = retry;
        socket.onmessage = receive;
        addEventListener("online", retry);
        watch();
    }
    open();
    return {
        emit(...event) {
            if (socket.readyState === WebSocket.OPEN)
                socket.send(`42${JSON.stringify(event)}`);
        },
        stop,
    };
}
