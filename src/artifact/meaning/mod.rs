//! A contract's meaning as readable source, from its IR alone.

mod expression;

use std::collections::BTreeSet;

use expression::{Expressions, name};

use super::{Artifact, fields};
use crate::abi::Dynamic;
use crate::ir::floating::Floating;
use crate::ir::{
    Arm, Block, Contract, End, Invariant, Lock, Method, NodeId, Origin, Output, Payee, Rest, Seat,
    Step, Tokens, Type,
};

const PREFACE: &str = "\
// A `let` only names an expression, which is evaluated where it is used. `&&`, `||` and `if`
// evaluate no more than decides them. An argument outside its type refuses the call, as does an
// operation that has no result. Names and labels are the author's, and change nothing.
";

impl<C> Artifact<C> {
    /// What the contract allows, written out from the expressions that the artifact holds. Unlike
    /// its quoted source lines, those are what the scripts were compiled from, if the artifact
    /// [is reproducible](Artifact::is_reproducible).
    ///
    /// ```
    /// use covenantry::contracts::counter::Counter;
    /// use covenantry::{Target, build_artifact};
    ///
    /// let text = build_artifact(Counter, Target::OpCatLayer)?.explain();
    /// assert!(text.contains("count: state.count + 1"));
    /// # Ok::<(), covenantry::BuildError>(())
    /// ```
    pub fn explain(&self) -> String {
        let Contract {
            name: own,
            props,
            state,
            initial,
            origin,
            private_layout,
            methods,
            invariants,
            place: _,
        } = &self.parts.contract;
        let mut page = Page { text: PREFACE.to_owned(), depth: 0 };
        page.open(format!("contract {} {{", name(own)));
        match origin {
            Some(Origin::Genesis) => {
                page.line("identity Genesis;  // only the deployed coin and its successors have it")
            }
            Some(Origin::Minted) => {
                page.line("identity Minted;  // only coins that one contract mints have it")
            }
            None => {}
        }
        if private_layout.is_some() {
            page.line("layout Private;  // no other contract may pay it, or read its state");
        }
        let mut declared = BTreeSet::new();
        for record in [props, state].into_iter().chain(methods.iter().map(|method| &method.args)) {
            fields(record).iter().for_each(|field| page.declare(&field.ty, &mut declared));
        }
        if !fields(props).is_empty() {
            page.line(format!("props {} {{ {} }}", type_name(props), listed(props)));
        }
        if !fields(state).is_empty() {
            let start = initial.as_ref().map(|value| format!(" = {};", Dynamic::of(state, value)));
            let start = start.unwrap_or("  // whoever deploys chooses the first".to_owned());
            page.line(format!("state {} {{ {} }}{start}", type_name(state), listed(state)));
        }
        methods.iter().for_each(|method| page.method(method));
        invariants.iter().for_each(|invariant| page.invariant(invariant));
        page.close("}");
        page.text
    }
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::Record(shape) => name(&shape.name),
        Type::Enum(shape) => name(&shape.name),
        Type::Array(element, length) => format!("[{}; {length}]", type_name(element)),
        _ => ty.to_string(),
    }
}

fn listed(record: &Type) -> String {
    let typed = fields(record)
        .iter()
        .map(|field| format!("{}: {}", name(&field.name), type_name(&field.ty)));
    typed.collect::<Vec<_>>().join(", ")
}

struct Page {
    text: String,
    depth: usize,
}

impl Page {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([&"    ".repeat(self.depth), line.as_ref(), "\n"]);
    }

    fn open(&mut self, line: impl AsRef<str>) {
        self.line(line);
        self.depth += 1;
    }

    fn close(&mut self, line: &str) {
        self.depth -= 1;
        self.line(line);
    }

    /// Writes out the records and enums within `ty`, each once.
    fn declare(&mut self, ty: &Type, declared: &mut BTreeSet<String>) {
        let line = match ty {
            Type::Array(element, _) => return self.declare(element, declared),
            Type::Record(shape) => {
                shape.fields.iter().for_each(|field| self.declare(&field.ty, declared));
                format!("record {} {{ {} }}", type_name(ty), listed(ty))
            }
            Type::Enum(shape) => {
                let variants: Vec<String> = shape.variants.iter().map(|it| name(it)).collect();
                format!("enum {} {{ {} }}", type_name(ty), variants.join(", "))
            }
            _ => return,
        };
        if declared.insert(line.clone()) {
            self.line(line);
        }
    }

    fn method(&mut self, method: &Method) {
        self.text.push('\n');
        self.open(format!("method {}({}) {{", name(&method.name), listed(&method.args)));
        self.seat(&method.seat);
        self.block(&method.body, &mut Expressions::of(method));
        self.close("}");
    }

    fn invariant(&mut self, Invariant { is_transition, is_whole, rule }: &Invariant) {
        let keyword = match (is_transition, is_whole) {
            (_, true) => "whole_call",
            (true, false) => "transition",
            (false, false) => "invariant",
        };
        self.text.push('\n');
        self.open(format!(
            "{keyword} {} {{  // a claim, which no script enforces",
            name(&rule.name)
        ));
        let mut known = Expressions::of(rule);
        rule.body.steps.iter().for_each(|step| self.step(step, &mut known));
        self.close("}");
    }

    fn seat(&mut self, seat @ Seat { input, first_output, companions, floating }: &Seat) {
        match floating {
            Some(Floating { kin, defers }) => {
                self.line("runs at any input;");
                if *kin > 0 {
                    self.line(format!("counts up to {kin} other coins of its kind, as its kin;"));
                }
                if *defers {
                    self.line("must be counted by another coin of its kind;");
                }
            }
            None if seat.is_alone() => {}
            None => self.line(format!(
                "runs at input {input}, with its outputs from output {first_output};"
            )),
        }
        for companion in companions {
            let place = if floating.is_some() { "before" } else { "input" };
            let state = listed(&companion.state);
            self.line(format!(
                "needs a companion at {place}({}), with the state {{ {state} }};",
                companion.input
            ));
        }
    }

    /// The text of each of `roots`, after the `let`s that they need and that are not in scope.
    fn using<const N: usize>(
        &mut self,
        roots: [NodeId; N],
        known: &mut Expressions<'_>,
    ) -> [String; N] {
        known.bring(&roots).into_iter().for_each(|line| self.line(line));
        roots.map(|root| known.text(root))
    }

    fn block(&mut self, Block { steps, end, place: _ }: &Block, known: &mut Expressions<'_>) {
        let scope = known.scope();
        steps.iter().for_each(|step| self.step(step, known));
        match end {
            End::Branches { arms, default } => {
                let conditions: Vec<_> =
                    arms.iter().map(|arm| self.using([arm.when], known)).collect();
                for (at, (Arm { then, .. }, [condition])) in arms.iter().zip(conditions).enumerate()
                {
                    self.open(format!("{}if {condition} {{", if at == 0 { "" } else { "} else " }));
                    self.block(then, known);
                    self.depth -= 1;
                }
                self.open(if arms.is_empty() { "{" } else { "} else {" });
                self.block(default, known);
                self.close("}");
            }
            End::Outputs { outputs, rest } => {
                outputs.iter().for_each(|output| self.output(output, known));
                self.line(match rest {
                    Rest::Change => "then at most one output, the caller's change;",
                    Rest::Free => "then any outputs that the caller likes;",
                    Rest::Nothing => {
                        "then no other output, and no other input: the rest is the fee;"
                    }
                });
            }
        }
        known.leave(scope);
    }

    fn step(&mut self, step: &Step, known: &mut Expressions<'_>) {
        let (value, before, after) = match step {
            Step::Check { label, condition, .. } => {
                (condition, "require ".to_owned(), format!(", {label:?};"))
            }
            Step::Evaluate { value } => (value, "evaluate ".to_owned(), ";".to_owned()),
            Step::Wait { lock, until, .. } => {
                let (before, after) = match lock {
                    Lock::Height => ("wait until after height ", ";"),
                    Lock::Time => ("wait until after time ", ";"),
                    Lock::Blocks => ("wait ", " blocks from the coin's own;"),
                    Lock::Intervals => ("wait ", " times 512 seconds from the coin's block;"),
                };
                (until, before.to_owned(), after.to_owned())
            }
            Step::Emit { event, .. } => (event, "emit ".to_owned(), ";".to_owned()),
            // Neither is any part of what a call may do.
            Step::Log { .. } | Step::Allow { .. } => return,
        };
        let [value] = self.using([*value], known);
        self.line(format!("{before}{value}{after}"));
    }

    fn output(
        &mut self,
        output @ Output { when, value, payee, tokens, place: _ }: &Output,
        known: &mut Expressions<'_>,
    ) {
        let roots: Vec<NodeId> = output.parts().into_iter().chain(*when).collect();
        known.bring(&roots).into_iter().for_each(|line| self.line(line));
        let text = |id: &NodeId| known.text(*id);
        let to = match payee {
            Payee::Successor { state } => format!("this contract, in the state {}", text(state)),
            Payee::KeyHash { hash } => format!("the key with the hash {}", text(hash)),
            Payee::Script { script } => format!("the script {}", text(script)),
            Payee::Contract { id, state, layout: _, is_minted } => {
                let coin = if *is_minted { "a minted coin" } else { "a coin" };
                format!("{coin} of the contract {}, in the state {}", text(id), text(state))
            }
            Payee::Data { bytes } => format!("nobody, with the data {}", text(bytes)),
            Payee::Pushes { bytes } => format!("nobody, with the pushes {}", text(bytes)),
            Payee::Purse => "this contract's purse".to_owned(),
            Payee::Anchor => "an anchor, which anyone can spend".to_owned(),
        };
        let condition =
            when.as_ref().map(|when| format!(", only if {}", text(when))).unwrap_or_default();
        let tokens = match tokens {
            Some(Tokens { category: Some(category), amount }) => {
                format!(" and {} tokens of the category {}", text(amount), text(category))
            }
            Some(Tokens { category: None, amount }) => {
                format!(" and {} of its own tokens", text(amount))
            }
            None => String::new(),
        };
        self.line(format!("pay {}{tokens} to {to}{condition};", text(value)));
    }
}
