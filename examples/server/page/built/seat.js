export function randomHex(bytes) {
    const random = crypto.getRandomValues(new Uint8Array(bytes));
    return Array.from(random, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
export function seatToken(room, isSeated) {
    const key = `seat:${room}`;
    try {
        const token = sessionStorage.getItem(key) ?? localStorage.getItem(key) ?? randomHex(16);
        sessionStorage.setItem(key, token);
        const reclaim = () => {
            if (localStorage.getItem(key) === token)
                localStorage.removeItem(key);
        };
        reclaim();
        addEventListener("pageshow", reclaim);
        addEventListener("pagehide", () => isSeated() && localStorage.setItem(key, token));
        return token;
    }
    catch {
        return randomHex(16);
    }
}
