//! A method's expressions as text. One that is long, or is used twice, gets a name.

use std::collections::BTreeSet;

use super::type_name;
use crate::abi::Dynamic;
use crate::artifact::fields;
use crate::ir::{Direction, Gate, HashKind, Input, Method, Node, NodeId, Op, Type, Value};

/// No text that is longer is written inside another, which also bounds the depth of nesting.
const LONGEST_INLINE: usize = 72;

/// A name as it stands if it is a plain word, and otherwise quoted, so that it cannot pass for code.
pub(super) fn name(name: &str) -> String {
    let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    if is_word { name.to_owned() } else { format!("{name:?}") }
}

/// How loosely an expression's outermost operator binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Atom,
    Prefix,
    Product,
    Sum,
    Comparison,
    And,
    Or,
    /// Always in brackets within another.
    Loose,
}

struct Written {
    text: String,
    binding: Binding,
    /// Its number, if it is written once in a `let` and elsewhere by name.
    number: Option<usize>,
}

pub(super) struct Expressions<'a> {
    method: &'a Method,
    written: Vec<Written>,
    /// The nodes whose `let`s, and whose operands' `let`s, are in scope, in the order of their coming.
    brought: Vec<NodeId>,
    is_brought: Vec<bool>,
}

impl<'a> Expressions<'a> {
    pub(super) fn of(method: &'a Method) -> Expressions<'a> {
        let mut uses = vec![0_usize; method.graph.len()];
        method.body.clone().visit_roots(&mut |id, _| uses[id.index()] += 1);
        for (id, node) in method.graph.iter().rev() {
            if uses[id.index()] > 0 {
                node.operands.iter().for_each(|operand| uses[operand.index()] += 1);
            }
        }
        let is_brought = vec![false; uses.len()];
        let mut all = Expressions { method, written: Vec::new(), brought: Vec::new(), is_brought };
        let mut numbers = 1..;
        for (id, node) in method.graph.iter() {
            let (text, binding) = all.write(node);
            let is_path = matches!(node.op, Op::Const(..) | Op::Read(..) | Op::Field(_) | Op::At);
            let is_shared = uses[id.index()] > 1 && !(is_path && text.len() <= LONGEST_INLINE / 2);
            let is_named = uses[id.index()] > 0 && (is_shared || text.len() > LONGEST_INLINE);
            let number = if is_named { numbers.next() } else { None };
            // What nothing uses is never shown, and must not grow without bound.
            let text = if uses[id.index()] > 0 { text } else { String::new() };
            all.written.push(Written { text, binding, number });
        }
        all
    }

    /// How a statement or another expression refers to it.
    pub(super) fn text(&self, id: NodeId) -> String {
        self.within(id, Binding::Loose)
    }

    fn within(&self, id: NodeId, loosest: Binding) -> String {
        match &self.written[id.index()] {
            Written { number: Some(number), .. } => format!("v{number}"),
            Written { text, binding, .. } if *binding > loosest => format!("({text})"),
            Written { text, .. } => text.clone(),
        }
    }

    /// The `let`s that `roots` need and that are not in scope, each after those that it uses.
    pub(super) fn bring(&mut self, roots: &[NodeId]) -> Vec<String> {
        let (mut pending, mut new) = (roots.to_vec(), BTreeSet::new());
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut self.is_brought[id.index()], true) {
                new.insert(id);
                pending.extend(&self.method.graph[id].operands);
            }
        }
        self.brought.extend(&new);
        let written = new.into_iter().map(|id| &self.written[id.index()]);
        written.filter_map(|it| Some(format!("let v{} = {};", it.number?, it.text))).collect()
    }

    pub(super) fn scope(&self) -> usize {
        self.brought.len()
    }

    /// Takes out of scope all that was brought since [`scope`](Expressions::scope) gave this.
    pub(super) fn leave(&mut self, scope: usize) {
        self.brought.drain(scope..).for_each(|id| self.is_brought[id.index()] = false);
    }

    fn write(&self, Node { op, operands, ty, place: _ }: &Node) -> (String, Binding) {
        use Binding::*;
        let at = |position: usize, loosest| self.within(operands[position], loosest);
        let rest = |from: usize| {
            operands[from..].iter().map(|id| self.text(*id)).collect::<Vec<_>>().join(", ")
        };
        let infix = |sign: &str, own, left, right| {
            (format!("{} {sign} {}", at(0, left), at(1, right)), own)
        };
        let function = |name: &str| (format!("{name}({})", rest(0)), Atom);
        let suffix = |method: String| (format!("{}.{method}", at(0, Atom)), Atom);
        match op {
            Op::Const(value, _) => constant(ty, value),
            Op::Read(input, _) => (self.read(*input), Atom),
            Op::Record(_) => {
                let parts = fields(ty).iter().zip(operands);
                let parts =
                    parts.map(|(field, id)| format!("{}: {}", name(&field.name), self.text(*id)));
                (format!("{} {{ {} }}", type_name(ty), parts.collect::<Vec<_>>().join(", ")), Atom)
            }
            Op::Field(position) => {
                suffix(name(&fields(&self.method.graph[operands[0]].ty)[*position].name))
            }
            Op::Array => (format!("[{}]", rest(0)), Atom),
            Op::At => (format!("{}[{}]", at(0, Atom), rest(1)), Atom),
            Op::Set => suffix(format!("set({})", rest(1))),
            Op::Cond => (
                format!("if {} {{ {} }} else {{ {} }}", at(0, Or), at(1, Loose), at(2, Loose)),
                Loose,
            ),
            Op::And => infix("&&", And, And, And),
            Op::Or => infix("||", Or, Or, Or),
            Op::Not => (format!("!{}", at(0, Atom)), Prefix),
            Op::Eq => infix("==", Comparison, Sum, Sum),
            Op::Lt => infix("<", Comparison, Sum, Sum),
            Op::Le => infix("<=", Comparison, Sum, Sum),
            Op::Add => infix("+", Sum, Sum, Product),
            Op::Sub => infix("-", Sum, Sum, Product),
            Op::Mul => infix("*", Product, Product, Prefix),
            Op::Div => infix("/", Product, Product, Prefix),
            Op::Rem => infix("%", Product, Product, Prefix),
            Op::Bitwise(Gate::And) => infix("&", Loose, Prefix, Prefix),
            Op::Bitwise(Gate::Or) => infix("|", Loose, Prefix, Prefix),
            Op::Bitwise(Gate::Xor) => infix("^", Loose, Prefix, Prefix),
            Op::Shift(Direction::Left) => infix("<<", Loose, Prefix, Prefix),
            Op::Shift(Direction::Right) => infix(">>", Loose, Prefix, Prefix),
            Op::Narrow(bounds) => suffix(format!("narrow::<{}>()", spelt(bounds))),
            Op::Ordinal | Op::FromBytes => suffix("to_int()".to_owned()),
            Op::KeyBytes => (at(0, Atom), Atom),
            Op::Slice => suffix(format!("slice({})", rest(1))),
            Op::Len => suffix("len()".to_owned()),
            Op::ToBytes(width) => suffix(format!("to_bytes({width})")),
            Op::Hash(HashKind::Sha256) => function("sha256"),
            Op::Hash(HashKind::Hash256) => function("hash256"),
            Op::Hash(HashKind::Ripemd160) => function("ripemd160"),
            Op::Hash(HashKind::Hash160) => function("hash160"),
            Op::Abs | Op::Min | Op::Max | Op::Concat | Op::CheckSig | Op::CheckDataSig => {
                function(op.name())
            }
            // Only the compiler makes these, so no artifact has one.
            Op::IsSigned | Op::Assume(..) | Op::Pin(_) => function(op.name()),
        }
    }

    fn read(&self, input: Input) -> String {
        match input.describe(self.method.seat.floating.is_some()) {
            words if words.contains(' ') => format!("({words})"),
            path => path,
        }
    }
}

/// A type with all its bounds, which a record's name alone would hide.
fn spelt(ty: &Type) -> String {
    match ty {
        Type::Record(shape) => {
            let parts =
                shape.fields.iter().map(|it| format!("{}: {}", name(&it.name), spelt(&it.ty)));
            format!("{{ {} }}", parts.collect::<Vec<_>>().join(", "))
        }
        Type::Array(element, length) => format!("[{}; {length}]", spelt(element)),
        _ if *ty == Type::amount() => "Amount".to_owned(),
        _ => type_name(ty),
    }
}

fn constant(ty: &Type, value: &Value) -> (String, Binding) {
    let parts = |parts: &[Value]| -> Vec<String> {
        ty.parts().into_iter().zip(parts).map(|(ty, part)| constant(ty, part).0).collect()
    };
    let text = match (ty, value, Dynamic::of(ty, value)) {
        (Type::Record(shape), Value::List(values), _) => {
            let named = shape.fields.iter().zip(parts(values));
            let named: Vec<_> =
                named.map(|(field, part)| format!("{}: {part}", name(&field.name))).collect();
            format!("{} {{ {} }}", type_name(ty), named.join(", "))
        }
        (_, Value::List(values), _) => format!("[{}]", parts(values).join(", ")),
        (_, _, Dynamic::Text(variant)) => format!("{}::{}", type_name(ty), name(&variant)),
        (_, _, plain) => plain.to_string(),
    };
    let binding = if text.starts_with('-') { Binding::Prefix } else { Binding::Atom };
    (text, binding)
}
