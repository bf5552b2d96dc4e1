// Lists what a crate promises, from rustdoc's JSON, and fails if a newer crate breaks a promise.
//
// usage: node .ci/api.cjs OLD.json NEW.json
//
// A promise is one line of text. What users rely on to stay closed is a line too: an exhaustive
// enum's variants, an exhaustive struct's fields, and a trait's required items. So any break is a
// line that has gone. A signature must stay as it was, even where a looser one would do.

const fs = require("node:fs");

// Auto traits that no stable program can name.
const UNSTABLE = new Set(["Freeze", "UnsafeUnpin", "StructuralPartialEq"]);

const kindOf = (item) => Object.keys(item.inner)[0];

// A const parameter's default, however its number is written.
const numeral = (text) => text.replace("i64::MAX", String(2n ** 63n - 1n)).replace(/[{}_ ]/g, "");

// Calls `visit` with each public path and its item, through re-exports.
function walk(crate, module, prefix, visit, open = new Set()) {
  if (open.has(module.id)) return;
  open = new Set([...open, module.id]);
  for (const id of (module.inner.module ?? module.inner.enum).items ?? module.inner.enum.variants) {
    const entry = crate.index[id];
    const use = entry.inner.use;
    const item = use ? crate.index[use.id] : entry;
    if (use?.is_glob && item) {
      walk(crate, item, prefix, visit, open);
      continue;
    }
    const path = `${prefix}::${use ? use.name : entry.name}`;
    visit(path, item, use);
    if (item?.inner.module) walk(crate, item, path, visit, open);
  }
}

function publicItems(crate) {
  const items = [];
  walk(crate, crate.index[crate.root], "", (path, item, use) => items.push({ path, item, use }));
  return items;
}

// `known` are the older crate's paths. A type goes by one of those, so that it may move or gain another.
function promises(crate, known) {
  const items = publicItems(crate);
  const names = new Map();
  for (const { path, item } of items.filter(({ path }) => known.has(path))) {
    if (item && !(names.get(item.id) < path)) names.set(item.id, path);
  }
  const publicIds = new Set(items.map(({ item }) => item?.id));
  const nameOf = (id, written) => {
    const found = crate.paths[id];
    // No program can write the name of a type that has no public path.
    const last = publicIds.has(id) ? written.split("::").at(-1) : "(unnameable)";
    return names.get(id) ?? (found?.crate_id ? `${found.path[0]}::${found.path.at(-1)}` : last);
  };
  const show = (value) =>
    JSON.stringify(value, (key, part) => {
      if (key === "inputs") return part.map((input) => (Array.isArray(input) ? input[1] : input));
      if (key === "default" && typeof part === "string") return numeral(part);
      if (part?.id !== undefined && "path" in part) return [nameOf(part.id, part.path), part.args];
      return part === null && key ? undefined : part;
    });
  const isOpen = (item) => item.attrs.includes("non_exhaustive");
  const lines = new Set();

  const fields = (path, item, kind) => {
    const named = kind.plain ?? kind.struct;
    const ids = named?.fields ?? kind.tuple ?? [];
    const shown = ids.filter((id) => id !== null).map((id) => crate.index[id]);
    for (const field of shown) lines.add(`field ${path}.${field.name}: ${show(field.inner)}`);
    if (isOpen(item) || named?.has_stripped_fields || shown.length < ids.length) return;
    const form = named ? "named" : kind.tuple ? "tuple" : "unit";
    lines.add(`${path} has only the ${form} fields ${shown.map((field) => field.name).sort()}`);
  };

  const member = (path, item) => {
    const { function: fn, assoc_const: constant, assoc_type: type } = item.inner;
    if (fn) {
      const { is_const, ...header } = fn.header;
      lines.add(`fn ${path}: ${show([fn.sig, fn.generics, header])}`);
      if (is_const) lines.add(`${path} is const`);
    } else {
      lines.add(`${kindOf(item)} ${path}: ${show(constant?.type ?? type)}`);
    }
  };

  const implementations = (path, ids) => {
    for (const { inner } of ids.map((id) => crate.index[id]).filter(Boolean)) {
      const { trait, generics, is_negative, blanket_impl } = inner.impl;
      const members = inner.impl.items.map((id) => crate.index[id]).filter(Boolean);
      if (is_negative || blanket_impl || UNSTABLE.has(trait?.path.split("::").at(-1))) continue;
      const head = show([trait, inner.impl.for, generics]);
      if (trait) lines.add(`impl for ${path}: ${head}`);
      for (const item of members.filter((item) => !trait || item.inner.assoc_type)) {
        member(`${path}::${item.name} in ${head}`, item);
      }
    }
  };

  for (const { path, item, use } of items) {
    if (!item) {
      lines.add(`${path} is ${nameOf(use.id, use.source)}`);
      continue;
    }
    const kind = kindOf(item);
    const inner = item.inner[kind];
    lines.add(`${kind} ${path}`);
    // The rest is said once, under the item's own name.
    if (names.has(item.id) && names.get(item.id) !== path) {
      lines.add(`${path} is ${names.get(item.id)}`);
      continue;
    }
    if (inner.generics) lines.add(`generics of ${path}: ${show(inner.generics)}`);
    if (inner.type) lines.add(`type of ${path}: ${show(inner.type)}`);
    if (inner.impls) implementations(path, inner.impls);
    if (kind === "function") member(path, item);
    if (kind === "struct") fields(path, item, inner.kind);
    if (kind === "enum") {
      const variants = inner.variants.map((id) => crate.index[id]);
      const isCast = variants.every((variant) => variant.inner.variant.kind === "plain");
      let number = -1n;
      for (const variant of variants) {
        const { kind, discriminant } = variant.inner.variant;
        number = discriminant ? BigInt(discriminant.value) : number + 1n;
        lines.add(`variant ${path}::${variant.name}${isCast ? ` = ${number}` : ""}`);
        fields(`${path}::${variant.name}`, variant, kind);
      }
      if (!isOpen(item)) lines.add(`${path} has only ${variants.map(({ name }) => name).sort()}`);
    }
    if (kind === "trait") {
      const members = inner.items.map((id) => crate.index[id]);
      const isRequired = ({ inner }) =>
        !(inner.function?.has_body || inner.assoc_const?.value || inner.assoc_type?.type);
      for (const each of members) member(`${path}::${each.name}`, each);
      lines.add(`${path} requires only ${members.filter(isRequired).map(({ name }) => name).sort()}`);
      lines.add(`${path} extends ${show([inner.bounds, inner.is_unsafe])}`);
      if (inner.is_dyn_compatible) lines.add(`${path} is dyn compatible`);
      implementations(path, inner.implementations);
    }
  }
  return lines;
}

// The promises of `older`, and those of them that `newer` does not keep.
function compare(older, newer) {
  const known = new Set(publicItems(older).map(({ path }) => path));
  const [made, kept] = [promises(older, known), promises(newer, known)];
  return { made: made.size, broken: [...made].filter((line) => !kept.has(line)) };
}

module.exports = { compare };

if (require.main === module) {
  const crates = process.argv.slice(2).map((file) => JSON.parse(fs.readFileSync(file, "utf8")));
  const { made, broken } = compare(...crates);
  for (const line of broken) console.error(`broken: ${line.slice(0, 160)}`);
  console.log(`${made - broken.length} of ${made} released promises are kept`);
  process.exitCode = made > 0 && broken.length === 0 ? 0 : 1;
}
