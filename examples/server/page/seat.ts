// The token that holds a seat. Each tab has its own, so two tabs can play each other. A tab that
// closes leaves its token for the next one that opens the same room.

export function randomHex(bytes: number): string {
  const random = crypto.getRandomValues(new Uint8Array(bytes));
  return Array.from(random, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** `isSeated` says whether the token holds a seat, and so is worth leaving. */
export function seatToken(room: string, isSeated: () => boolean): string {
  const key = `seat:${room}`;
  try {
    const token = sessionStorage.getItem(key) ?? localStorage.getItem(key) ?? randomHex(16);
    sessionStorage.setItem(key, token);
    const reclaim = (): void => {
      if (localStorage.getItem(key) === token) localStorage.removeItem(key);
    };
    reclaim();
    addEventListener("pageshow", reclaim);
    addEventListener("pagehide", () => isSeated() && localStorage.setItem(key, token));
    return token;
  } catch {
    // Without storage, the seat is held only until the page is left.
    return randomHex(16);
  }
}
