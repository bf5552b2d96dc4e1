// The nine cells, for the mouse, a finger and the keyboard.

import { element, make } from "./dom.ts";
import { CELLS } from "./play.ts";

const ARROWS: Readonly<Record<string, number>> = {
  ArrowLeft: -1,
  ArrowRight: 1,
  ArrowUp: -3,
  ArrowDown: 3,
};
const buttons = CELLS.map(() => make("button"));

export function setUpBoard(choose: (cell: number) => void): void {
  element("board").append(...buttons);
  buttons.forEach((button, cell) => {
    button.addEventListener("click", () => choose(cell));
    button.addEventListener("keydown", (event) => {
      const step = ARROWS[event.key];
      if (step === undefined) return;
      event.preventDefault();
      buttons[cell + step]?.focus();
    });
  });
  document.addEventListener("keydown", (event) => {
    const isForBoard =
      !(event.target instanceof HTMLInputElement) && !document.querySelector("dialog[open]");
    const isPlain = !event.ctrlKey && !event.altKey && !event.metaKey;
    if (!isForBoard || !isPlain || element("board").hidden || !/^[1-9]$/.test(event.key)) return;
    const cell = Number(event.key) - 1;
    buttons[cell]?.focus();
    choose(cell);
  });
}

export function drawBoard(
  board: readonly number[] | undefined,
  isOpen: (cell: number) => boolean,
): void {
  element("board").hidden = !board;
  buttons.forEach((button, cell) => {
    const mark = ["", "X", "O"][board?.[cell] ?? 0] ?? "";
    if (button.textContent !== mark) button.textContent = button.className = mark;
    button.ariaLabel = `${CELLS[cell]}, ${mark || "empty"}`;
    // A disabled button would lose the focus, and could not say why it does nothing.
    button.ariaDisabled = String(!isOpen(cell));
  });
}
