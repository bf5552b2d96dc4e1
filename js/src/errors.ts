import type { Draft } from "./draft.js";
import type { Fields, PubKey } from "./types.js";

export type ErrorCode =
  /** A {@link RefusedError}. */
  | "refused"
  /** A {@link ValueError}. */
  | "value"
  /** A {@link FundsError}. */
  | "funds"
  /** The person, or their wallet, said no. */
  | "declined"
  /** No answer came. A transaction may have arrived all the same. */
  | "connection"
  /** The server's answer cannot be used. */
  | "provider"
  /** A signature is missing or wrong. */
  | "signature"
  /** Money could be lost, so nothing was done. */
  | "unsafe"
  /** The coin is not this contract with these props, or the chain does not have it. */
  | "not-an-instance"
  /** The artifact is damaged, or is not the one that the types came from. */
  | "artifact"
  /** The request makes no transaction. */
  | "invalid"
  /** A fault in Covenantry. */
  | "internal";

/** Every error that the package throws. */
export class CovenantryError extends Error {
  override name = "CovenantryError";
  /**
   * After `"connection"` from a wallet, the transaction that may have arrived. Its `send` finds or
   * finishes it, and never pays twice. Without one, nothing that was asked for has been sent.
   */
  declare readonly draft?: Draft<unknown>;

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** The kind of rule that a call broke. The author's own checks are `"check"`. */
export type Rule =
  | "check"
  | "argument"
  | "operation"
  | "time-lock"
  | "outputs"
  | "branch"
  | "state"
  | "identity"
  | "inputs"
  | "preimage"
  | "unlocking";

/** A place in a contract's Rust source. */
export interface Source {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  /** That line, if the artifact has it. */
  readonly text: string | null;
}

type Refusal = Pick<RefusedError, "message" | "title" | "reason" | "byPolicy"> &
  Partial<Pick<RefusedError, "rule" | "check" | "source" | "values">>;

/** A script or the chain refused. Nothing has changed. The message quotes the source. */
export class RefusedError extends CovenantryError {
  override name = "RefusedError";
  /** The cause, in one line. */
  readonly title: string;
  /** What refused. After `"coin-taken"`, follow the instance: another transaction came first. */
  readonly reason: "script" | "coin-taken" | "ledger";
  /** Whether only relay policy stands in the way, so that a miner could take the transaction. */
  readonly byPolicy: boolean;
  readonly rule: Rule | null;
  /** The label of the author's check that failed. */
  readonly check: string | null;
  readonly source: Source | null;
  /** What went into the check, such as `{ "args.n": 4 }`. */
  readonly values: Fields;

  constructor(refusal: Refusal) {
    super("refused", refusal.message);
    this.title = refusal.title;
    this.reason = refusal.reason;
    this.byPolicy = refusal.byPolicy;
    this.rule = refusal.rule ?? null;
    this.check = refusal.check ?? null;
    this.source = refusal.source ?? null;
    this.values = refusal.values ?? {};
  }
}

/** A prop, a state field, an argument or an option does not suit its type. */
export class ValueError extends CovenantryError {
  override name = "ValueError";

  constructor(
    message: string,
    /** The part at fault, such as `Game.board[3]`. */
    readonly path: string,
  ) {
    super("value", message);
  }
}

/** A payer has too little money that the transaction can use. */
export class FundsError extends CovenantryError {
  override name = "FundsError";

  constructor(
    message: string,
    readonly payer: PubKey,
    readonly missing: bigint,
  ) {
    super("funds", message);
  }
}

/** @internal An error as the runtime writes it. */
export type Report =
  | ({ code: "refused" } & Refusal)
  | { code: "value"; message: string; path: string }
  | { code: "funds"; message: string; payer: PubKey; missing: bigint }
  | { code: Exclude<ErrorCode, "refused" | "value" | "funds">; message: string };

/** @internal */
export function errorOf(report: Report): CovenantryError {
  switch (report.code) {
    case "refused":
      return new RefusedError(report);
    case "value":
      return new ValueError(report.message, report.path);
    case "funds":
      return new FundsError(report.message, report.payer, report.missing);
    default:
      return new CovenantryError(report.code, report.message);
  }
}

/** @internal Wallets and sockets throw plain objects too. */
export function messageOf(thrown: unknown): string {
  const hasMessage = typeof thrown === "object" && thrown !== null && "message" in thrown;
  return String(hasMessage ? thrown.message : thrown);
}
