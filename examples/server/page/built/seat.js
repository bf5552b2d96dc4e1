export function randomHex(bytes) {
    const random = crypto.getRandomValues(new Uint8Array(bytes));
    return Array.from(random, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
function claim(token, isLeft) {
    if (!navigator.locks)
        return Promise.resolve(isLeft);
    return new Promise((resolve) => {
        void navigator.locks.request(token, { ifAvailable: true }, (lock) => {
            resolve(lock !== null);
            return lock && new Promise(() => { });
        });
    });
}
async function storedSeat(room) {
    const own = `seat:${room}`;
    const prefix = `seated:${encodeURIComponent(room)}:`;
    let token = sessionStorage.getItem(own);
    let isClaimed = false;
    if (token === null || localStorage.getItem(prefix + token) === null) {
        const kept = Object.keys(localStorage).filter((name) => name.startsWith(prefix));
        for (const name of kept) {
            isClaimed = await claim(name.slice(prefix.length), localStorage.getItem(name) === "left");
            if (isClaimed) {
                token = name.slice(prefix.length);
                break;
            }
        }
    }
    token ??= localStorage.getItem(own) ?? randomHex(16);
    localStorage.removeItem(own);
    sessionStorage.setItem(own, token);
    if (!isClaimed)
        void navigator.locks?.request(token, () => new Promise(() => { }));
    const name = prefix + token;
    const mark = (use) => {
        if (localStorage.getItem(name) !== null)
            localStorage.setItem(name, use);
    };
    addEventListener("pagehide", () => mark("left"));
    addEventListener("pageshow", () => mark("held"));
    return { token, note: (isSeated) => (isSeated ? localStorage.setItem(name, "held") : localStorage.removeItem(name)) };
}
export function seatIn(room) {
    return storedSeat(room).catch(() => ({ token: randomHex(16), note: () => { } }));
}
