// What is known of a match before the chain has it, and how that is checked when it is read.

import type { PubKey } from "covenantry";

export const STAKES = { min: 2_000, max: 100_000_000 };
/** The simulator mines a block for each transaction, so a shorter turn would be over at once. */
export const PERIODS = { min: 10, max: 65_535 };
const HEIGHTS = { min: 1, max: 499_999_999 };

/** What the host proposes. The host plays X, and moves first. */
export interface Invitation {
  readonly id: string;
  readonly network: string;
  readonly host: PubKey;
  readonly stake: number;
  /** The blocks that each move adds to the deadline. */
  readonly period: number;
}

/** The guest's answer: the transaction in which both stake, with the signatures so far. */
export interface Answer {
  readonly guest: PubKey;
  readonly deadline: number;
  readonly proposal: string;
}

export interface MatchRecord {
  readonly invitation: Invitation;
  readonly answer?: Answer;
}

type Fields = Readonly<Record<string, unknown>>;

function text(fields: Fields, name: string, shape: RegExp): string {
  const value = fields[name];
  if (typeof value === "string" && shape.test(value)) return value;
  throw new Error(`its ${name} is missing or damaged`);
}

function whole(fields: Fields, name: string, { min, max }: typeof STAKES): number {
  const value = Number(fields[name]);
  if (Number.isInteger(value) && min <= value && value <= max) return value;
  throw new Error(`its ${name} is not a whole number from ${min} to ${max}`);
}

const KEY = /^0[23][0-9a-f]{64}$/;

export function readId(fields: Fields): string {
  return text(fields, "id", /^[0-9a-f]{16}$/);
}

export function readInvitation(fields: Fields): Invitation {
  return {
    id: readId(fields),
    network: text(fields, "network", /^[a-z]{1,10}$/),
    host: text(fields, "host", KEY),
    stake: whole(fields, "stake", STAKES),
    period: whole(fields, "period", PERIODS),
  };
}

export function readAnswer(fields: Fields): Answer {
  return {
    guest: text(fields, "guest", KEY),
    deadline: whole(fields, "deadline", HEIGHTS),
    proposal: text(fields, "proposal", /^.{1,1000000}$/),
  };
}
