//! The rules that a contract must meet beyond having well-typed expressions.

use rustc_hash::FxHashSet;

use super::{
    Block, Contract, End, Graph, Input, Invariant, Method, NodeId, Op, Output, Payee, Place,
    Signature, Step, Tokens, Type, Value, tokens, validate_company, validate_signatures,
};

const MAX_METHODS: usize = 256;
const MAX_OUTPUTS: usize = 256;
/// No stack holds more.
const MAX_SIGNATURES: usize = 1_000;

/// A mistake in a contract's definition.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
pub(crate) struct Invalid {
    pub(crate) message: String,
    pub(crate) place: Place,
    pub(crate) help: Option<String>,
}

pub(super) fn require(
    holds: bool,
    place: &Place,
    message: impl FnOnce() -> String,
) -> Result<(), Invalid> {
    if holds {
        Ok(())
    } else {
        Err(Invalid { message: message(), place: place.clone(), help: None })
    }
}

/// Checks all that the evaluator and the compiler take for granted.
pub(crate) fn validate(contract: &Contract) -> Result<(), Invalid> {
    let in_methods = contract.methods.iter().flat_map(|method| method_mistakes(contract, method));
    let first = declaration_mistakes(contract).into_iter().chain(in_methods).next();
    first.or_else(|| tokens::token_mistakes(contract).into_iter().next()).map_or(Ok(()), Err)
}

/// What is wrong with a contract, apart from its methods' bodies.
pub(crate) fn declaration_mistakes(contract: &Contract) -> Vec<Invalid> {
    let Contract { name, props, state, initial, methods, invariants, place, .. } = contract;
    let verdicts = [
        require(!name.is_empty(), place, || "a contract needs a name".into()),
        stored(props, "props", place),
        stored(state, "state", place),
        require(initial.iter().all(|first| state.admits(first)), place, || {
            "the initial state is outside the state's bounds".into()
        }),
        require((1..=MAX_METHODS).contains(&methods.len()), place, || {
            format!("a contract has 1 to {MAX_METHODS} methods, not {}", methods.len())
        }),
        super::packing::check(contract),
        distinct(methods.iter().map(|method| &method.name), "method", place),
        distinct(invariants.iter().map(|it| &it.rule.name), "claim", place),
    ];
    let claims = invariants.iter().map(|it| invariant(contract, it));
    verdicts.into_iter().chain(claims).filter_map(Result::err).collect()
}

fn invariant(contract: &Contract, claim: &Invariant) -> Result<(), Invalid> {
    let Invariant { is_transition, is_whole, rule } = claim;
    require(!is_whole || rule.args == Invariant::whole_subject(contract), &rule.place, || {
        "a claim on a whole call must come after every method".into()
    })?;
    let is_plain =
        (if *is_whole { *is_transition } else { rule.args == Invariant::subject(&contract.state) })
            && rule.seat.is_alone()
            && matches!(&rule.body.end, End::Outputs { outputs, .. } if outputs.is_empty());
    require(is_plain, &rule.place, || "an invariant is only a condition".into())?;
    rule.graph.iter().try_for_each(|(_, node)| {
        let is_own = !matches!(node.op, Op::Read(it, _) if it != Input::Props && it != Input::Args);
        require(is_own, &node.place, || "an invariant reads only the props and its coins".into())
    })?;
    Scope { contract, method: rule }.check()
}

/// What is wrong with one method of a contract whose declarations are sound.
pub(crate) fn method_mistakes(contract: &Contract, method: &Method) -> Vec<Invalid> {
    // The other rules walk the method, so it must be well formed first.
    if let Err(mistake) = (Scope { contract, method }).check() {
        return vec![mistake];
    }
    let verdicts = [
        validate_company::check(contract, method),
        validate_signatures::one_key_each(method),
        super::spend::check(method),
    ];
    verdicts.into_iter().filter_map(Result::err).collect()
}

pub(super) fn stored(ty: &Type, role: &str, place: &Place) -> Result<(), Invalid> {
    declared(ty, role, place)?;
    require(!ty.holds_signature(), place, || {
        format!("a signature can only be an argument, and `{ty}` puts one in the {role}")
    })
}

fn declared(ty: &Type, role: &str, place: &Place) -> Result<(), Invalid> {
    require(matches!(ty, Type::Record(_)), place, || {
        format!("the {role} must be a record, not `{ty}`")
    })?;
    if let Err(error) = ty.check_limits() {
        return require(false, place, || format!("in the {role}: {error}"));
    }
    names(ty, place)
}

fn names(ty: &Type, place: &Place) -> Result<(), Invalid> {
    match ty {
        Type::Enum(shape) => distinct(shape.variants.iter(), "variant", place),
        Type::Array(element, _) => names(element, place),
        Type::Record(shape) => {
            distinct(shape.fields.iter().map(|field| &field.name), "field", place)?;
            shape.fields.iter().try_for_each(|field| names(&field.ty, place))
        }
        _ => Ok(()),
    }
}

fn distinct<'a>(
    mut names: impl Iterator<Item = &'a String>,
    kind: &str,
    place: &Place,
) -> Result<(), Invalid> {
    let mut seen: FxHashSet<&str> = FxHashSet::default();
    names.try_for_each(|name| {
        require(!name.is_empty(), place, || format!("a {kind} needs a name"))?;
        require(seen.insert(name), place, || format!("the {kind} `{name}` is declared twice"))
    })
}

struct Scope<'a> {
    contract: &'a Contract,
    method: &'a Method,
}

impl Scope<'_> {
    fn check(&self) -> Result<(), Invalid> {
        let Method { args, graph, body, place, .. } = self.method;
        declared(args, "arguments", place)?;
        let signatures = args.scalars().iter().filter(|ty| ty.holds_signature()).count();
        require(signatures <= MAX_SIGNATURES, place, || {
            format!("a method is over the limit of {MAX_SIGNATURES} signatures")
        })?;
        require(graph.len() <= Graph::MAX_NODES, place, || {
            format!("a method is over the limit of {} expressions", Graph::MAX_NODES)
        })?;
        graph.iter().try_for_each(|(_, node)| self.operation(&node.op, &node.place))?;
        self.block(body, 0)?;
        require(body.ending_count() <= Block::MAX_ENDINGS, place, || {
            format!("a method is over the limit of {} endings", Block::MAX_ENDINGS)
        })
    }

    fn operation(&self, op: &Op, place: &Place) -> Result<(), Invalid> {
        match op {
            Op::Read(input, ty) => {
                let declared: &Type = match input {
                    Input::Props => &self.contract.props,
                    Input::State => &self.contract.state,
                    Input::Args => &self.method.args,
                    Input::Value => &Type::amount(),
                    Input::Contract => &Type::bytes(32),
                    Input::Tokens(_) => &tokens::amount(),
                    Input::Category(_) => &tokens::CATEGORY,
                    Input::LeastCoin => &tokens::least_coin(),
                    Input::Identity => {
                        require(self.contract.origin.is_some(), place, || {
                            "this contract declares no identity".into()
                        })?;
                        &Type::bytes(super::IDENTITY_BYTES)
                    }
                    Input::Companion(input, aspect) => {
                        let found: Option<Type> = self
                            .method
                            .seat
                            .companion(*input)
                            .and_then(|each| each.type_of(*aspect));
                        require(found.is_some(), place, || {
                            format!(
                                "there is no companion at input {input}, or it has no such identity or output"
                            )
                        })?;
                        &found.unwrap_or(Type::Bool)
                    }
                    Input::Fee | Input::LockTime(_) | Input::Digest => {
                        let found = super::spend::type_of(*input);
                        require(found.is_some(), place, || "a relative lock is no value".into())?;
                        &found.unwrap_or(Type::Bool)
                    }
                    Input::KinCount | Input::Kin(..) | Input::Keeper => {
                        let found = super::floating::type_of(self.contract, self.method, *input);
                        require(found.is_some(), place, || {
                            "the method counts no such coin".into()
                        })?;
                        &found.unwrap_or(Type::Bool)
                    }
                };
                require(ty == declared, place, || format!("`{declared}` is read as another type"))
            }
            Op::Const(value, _) => {
                let signed =
                    |part: &Value| matches!(part, Value::Sig(s) if *s != Signature::Absent);
                require(!value.scalars().into_iter().any(signed), place, || {
                    "a signature over the transaction cannot be a constant".into()
                })
            }
            Op::IsSigned | Op::Assume(..) | Op::Pin(_) => {
                require(false, place, || "this operation is the compiler's own".into())
            }
            _ => Ok(()),
        }
    }

    fn block(&self, block: &Block, depth: usize) -> Result<(), Invalid> {
        let place = &block.place;
        require(depth <= Block::MAX_DEPTH, place, || {
            format!("branches nest deeper than the limit of {}", Block::MAX_DEPTH)
        })?;
        block.steps.iter().try_for_each(|step| self.step(step, place))?;
        match &block.end {
            End::Branches { arms, default } => {
                for arm in arms {
                    self.within(arm.when, &Type::Bool, "a branch's condition", place)?;
                    self.block(&arm.then, depth + 1)?;
                }
                self.block(default, depth + 1)
            }
            End::Outputs { outputs, .. } => {
                require(outputs.len() <= MAX_OUTPUTS, place, || {
                    format!("an ending is over the limit of {MAX_OUTPUTS} outputs")
                })?;
                outputs.iter().try_for_each(|output| self.output(output))
            }
        }
    }

    fn step(&self, step: &Step, block: &Place) -> Result<(), Invalid> {
        match step {
            Step::Check { condition, place, .. } => {
                self.within(*condition, &Type::Bool, "a check", place)
            }
            Step::Wait { lock, until, place } => {
                self.within(*until, &lock.bounds(), "a time lock", place)
            }
            Step::Evaluate { value } => self.type_of(*value, block).map(drop),
            Step::Allow { .. } => Ok(()),
            Step::Log { value, place, .. } => self.type_of(*value, place).map(drop),
            Step::Emit { event, place } => declared(self.type_of(*event, place)?, "event", place),
        }
    }

    fn output(&self, output: &Output) -> Result<(), Invalid> {
        let Output { when, value, payee, place, .. } = output;
        let part = |id: &NodeId, bounds: &Type, role: &str| self.within(*id, bounds, role, place);
        when.iter().try_for_each(|when| part(when, &Type::Bool, "an output's condition"))?;
        part(value, &Type::amount(), "an output's value")?;
        if let Some(Tokens { category, amount }) = &output.tokens {
            part(amount, &tokens::amount(), "an output's tokens")?;
            category.iter().try_for_each(|it| part(it, &tokens::CATEGORY, "a category"))?;
        }
        match payee {
            Payee::Successor { state } => part(state, &self.contract.state, "the next state"),
            Payee::KeyHash { hash } => part(hash, &Type::bytes(20), "a key hash"),
            Payee::Script { script } => part(script, &Payee::SCRIPT, "a locking script"),
            Payee::Data { bytes } => part(bytes, &Payee::DATA, "an output's data"),
            Payee::Pushes { bytes } => part(bytes, &Payee::PUSHES, "an output's data"),
            Payee::Anchor | Payee::Purse => Ok(()),
            Payee::Contract { id, state, layout, .. } => {
                stored(layout, "other contract's state", place)?;
                part(id, &Type::bytes(32), "a contract's id")?;
                part(state, layout, "the other contract's state")
            }
        }
    }

    fn type_of(&self, id: NodeId, place: &Place) -> Result<&Type, Invalid> {
        require(self.method.graph.get(id).is_some(), place, || {
            format!("there is no expression {}", id.0)
        })?;
        Ok(&self.method.graph[id].ty)
    }

    fn within(&self, id: NodeId, bounds: &Type, role: &str, place: &Place) -> Result<(), Invalid> {
        let ty = self.type_of(id, place)?;
        require(bounds.covers(ty), place, || {
            format!("{role} must lie within `{bounds}`, and this `{ty}` may not")
        })
    }
}
