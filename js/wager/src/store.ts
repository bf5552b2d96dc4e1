// What this browser keeps. Each thing has an entry of its own, so that no tab writes over
// another's work. The 1 in each name is the format's version.

import { Key, type PubKey } from "covenantry";
import { type MatchRecord, readAnswer, readInvitation } from "./record.ts";

const KEY = "wager/1/key";
const SERVER = "wager/1/server";
const MATCH = "wager/1/match/";

/** The player's key, made on the first visit. One that cannot be read is an error, and is kept. */
export function ownKey(): Key {
  if (localStorage.getItem(KEY) === null) localStorage.setItem(KEY, Key.random().toWif());
  try {
    return Key.fromWif(localStorage.getItem(KEY) ?? "");
  } catch (cause) {
    throw new Error(`the key that this browser stores as ${KEY} is damaged`, { cause });
  }
}

export function chosenServer(): string {
  return localStorage.getItem(SERVER) ?? "";
}

export function chooseServer(url: string): void {
  localStorage.setItem(SERVER, url);
}

/** It writes only over `seen`. Another tab's answer may be on its way to the chain, and must be kept. */
export function saveMatch(record: MatchRecord, seen?: MatchRecord): void {
  const { id } = record.invitation;
  if (savedMatch(id)?.answer?.proposal !== seen?.answer?.proposal) {
    throw new Error("another tab has signed for this match, so this signature was thrown away");
  }
  localStorage.setItem(MATCH + id, JSON.stringify(record));
}

/** The first deadlines of this browser's answers to `host`. */
export function deadlinesWith(host: PubKey): number[] {
  return savedIds().flatMap((id) => {
    try {
      const { invitation, answer } = savedMatch(id) ?? {};
      return answer && invitation?.host === host ? [answer.deadline] : [];
    } catch {
      return [];
    }
  });
}

export function savedMatch(id: string): MatchRecord | undefined {
  const text = localStorage.getItem(MATCH + id);
  if (text === null) return undefined;
  try {
    const { invitation, answer } = JSON.parse(text) as Record<
      string,
      Record<string, unknown> | undefined
    >;
    return { invitation: readInvitation(invitation ?? {}), answer: answer && readAnswer(answer) };
  } catch (cause) {
    throw new Error(`the match that this browser stores as ${MATCH}${id} is damaged`, { cause });
  }
}

export function savedIds(): string[] {
  const names = Object.keys(localStorage).filter((name) => name.startsWith(MATCH));
  return names.map((name) => name.slice(MATCH.length)).sort();
}

/** It starts with the time, so that matches list in order. */
export function newId(): string {
  const [random = 0] = crypto.getRandomValues(new Uint32Array(1));
  return [Math.floor(Date.now() / 1000), random]
    .map((part) => part.toString(16).padStart(8, "0"))
    .join("");
}
