// Small helpers for the document.

/** The element of index.html that has this id. */
export function element<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  ...content: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.append(...content);
  return made;
}

/** Text that has not changed is left alone, so that a screen reader does not say it again. */
export function say(id: string, text: string): void {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/** Likewise for a list, which would otherwise lose the focus and the selection. */
export function list(id: string, items: readonly HTMLElement[]): void {
  const markup = items.map((item) => item.outerHTML).join("");
  if (element(id).innerHTML !== markup) element(id).replaceChildren(...items);
}

export function sats(amount: bigint | number): string {
  return `${amount.toLocaleString("en")} sats`;
}
