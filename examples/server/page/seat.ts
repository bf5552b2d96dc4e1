// The token that holds a seat. Each tab has its own, so two tabs can play each other. The browser
// keeps every token that has a seat, and a new tab takes one that no other tab is using.

export function randomHex(bytes: number): string {
  const random = crypto.getRandomValues(new Uint8Array(bytes));
  return Array.from(random, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export interface Seat {
  readonly token: string;
  /** Notes whether the token has a seat, and so is worth keeping. */
  note(isSeated: boolean): void;
}

/** Marks `token` as this tab's until the tab goes, even by a crash. It is false if another has it. */
function claim(token: string, isLeft: boolean): Promise<boolean> {
  // Plain HTTP to another host has no locks, so there a tab's own farewell must do.
  if (!navigator.locks) return Promise.resolve(isLeft);
  return new Promise((resolve) => {
    void navigator.locks.request(token, { ifAvailable: true }, (lock) => {
      resolve(lock !== null);
      return lock && new Promise(() => {});
    });
  });
}

async function storedSeat(room: string): Promise<Seat> {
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
  // Some releases leave a closed tab's token under the room's own name.
  token ??= localStorage.getItem(own) ?? randomHex(16);
  localStorage.removeItem(own);
  sessionStorage.setItem(own, token);
  // After a reload the page before this one may not have let go yet, so this one waits its turn.
  if (!isClaimed) void navigator.locks?.request(token, () => new Promise(() => {}));

  const name = prefix + token;
  const mark = (use: string): void => {
    if (localStorage.getItem(name) !== null) localStorage.setItem(name, use);
  };
  addEventListener("pagehide", () => mark("left"));
  addEventListener("pageshow", () => mark("held"));
  return { token, note: (isSeated) => (isSeated ? localStorage.setItem(name, "held") : localStorage.removeItem(name)) };
}

/** Without storage, the seat is held only until the page is left. */
export function seatIn(room: string): Promise<Seat> {
  return storedSeat(room).catch(() => ({ token: randomHex(16), note: () => {} }));
}
