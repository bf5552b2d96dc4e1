// What wasm-bindgen writes for the exports of the library's `npm` module.

export default function start(options: { module_or_path: URL | Uint8Array }): Promise<unknown>;

export function ask(request: string): string;
