// What the page shows at one moment, and what the player can do there.

import type { Mark, Play } from "./play.ts";

/** Something that the player can sign. */
export interface Action {
  readonly label: string;
  /** The question that the player is asked before signing. */
  readonly purpose: string;
  readonly run: () => Promise<unknown>;
}

export interface Screen {
  readonly status: string;
  readonly detail: string;
  readonly hasForm?: boolean;
  /** A link to send to the other player. */
  readonly share?: string;
  readonly action?: Action;
  readonly play?: Play;
  readonly mark?: Mark;
  /** The move on a cell, or why there is none. */
  readonly move?: (cell: number) => Action | string;
}
