// Links carry everything after the #, which a browser never sends to a server.

import { type Answer, type Invitation, readAnswer, readId, readInvitation } from "./record.ts";

export type Link =
  | { readonly to: "home" }
  | { readonly to: "match"; readonly id: string }
  | { readonly to: "invitation"; readonly id: string; readonly invitation: Invitation }
  | { readonly to: "answer"; readonly id: string; readonly answer: Answer };

function link(fields: Record<string, string | number>): string {
  const query = new URLSearchParams(
    Object.entries(fields).map(([name, value]) => [name, `${value}`]),
  );
  return new URL(`#${query}`, location.href).href;
}

export function matchLink(id: string): string {
  return link({ id });
}

/** The key has a fixed length and comes last, so that a link that is cut short is seen to be. */
export function invitationLink({ host, ...terms }: Invitation): string {
  return link({ ...terms, host });
}

export function answerLink(id: string, answer: Answer): string {
  const proposal = btoa(answer.proposal)
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
  return link({ id, ...answer, proposal });
}

function decoded(proposal: string): string {
  try {
    return atob(proposal.replaceAll("-", "+").replaceAll("_", "/"));
  } catch {
    return "";
  }
}

/** It throws if the link is damaged. */
export function readLink(hash: string): Link {
  if (hash.length <= 1) return { to: "home" };
  const fields = Object.fromEntries(new URLSearchParams(hash.slice(1)));
  const id = readId(fields);
  if ("network" in fields) return { to: "invitation", id, invitation: readInvitation(fields) };
  if (!("guest" in fields)) return { to: "match", id };
  return {
    to: "answer",
    id,
    answer: readAnswer({ ...fields, proposal: decoded(fields.proposal ?? "") }),
  };
}
