// Written by `covenantry types`. Run that again when the contract changes.
import type * as covenantry from "covenantry";

export interface Wager {
  readonly props: {
    readonly alice: covenantry.PubKey;
    readonly bob: covenantry.PubKey;
    readonly period: number /* Int<1, 65535> */;
  };
  readonly state: {
    readonly board: covenantry.FixedArray<number /* Int<0, 2> */, 9>;
    readonly is_alice_turn: boolean;
    readonly deadline: number /* Int<0, 499999999> */;
  };
  readonly methods: {
    readonly move: {
      readonly player_sig: covenantry.Sig;
      readonly n: number /* Int<0, 8> */;
    };
    readonly forfeit: {
      readonly waiting_sig: covenantry.Sig;
    };
    readonly cancel: {
      readonly alice_sig: covenantry.Sig;
      readonly bob_sig: covenantry.Sig;
    };
  };
  readonly events: covenantry.Empty;
}

/** For `Artifact.load`, which checks that these types are the artifact's. */
export const Wager: covenantry.Types<Wager> = { digest: "f726829ceca3b0a8169421d13239eba4" };
