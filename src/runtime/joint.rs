//! One transaction that calls several instances.

use std::marker::PhantomData;
use std::sync::Arc;

use super::call::{Plan, Request};
use super::fund::Purpose;
use super::instance::Held;
use super::{CallError, Draft, Instance, Receipt};
use crate::artifact::layout;
use crate::ir::{Aspect, Input, Type, Value};
use crate::{Abi, Address, MethodOf, Provider, Signer, Wallet};

/// Calls that are to be made together. Each takes the input and the outputs that its method declares.
///
/// Calls that [float](crate::dsl::Ctx::float) take the inputs in the opposite order to this one:
/// name each before the calls that it counts.
#[must_use = "nothing happens until it is drafted or sent"]
pub struct Joint<'a, P, S, C: Abi> {
    wallet: &'a Wallet<P, S>,
    requests: Vec<Result<Request, CallError>>,
    addresses: Vec<Address>,
    abi: PhantomData<fn() -> C>,
}

impl<P: Provider, S: Signer> Wallet<P, S> {
    /// Starts a transaction that calls several instances. The receipt is this first one's, and has
    /// [every call's payouts](Receipt::all_payouts); for the rest of another's,
    /// [observe](Instance::observe) the receipt's transaction.
    pub fn joint<C: Abi>(
        &self,
        instance: &Instance<C>,
        call: impl MethodOf<C>,
    ) -> Joint<'_, P, S, C> {
        Joint { wallet: self, requests: Vec::new(), addresses: Vec::new(), abi: PhantomData }
            .with(instance, call)
    }

    /// Drafts calls whose Rust types are not known.
    pub(crate) fn draft_requests(&self, requests: Vec<Request>) -> Result<Draft, CallError> {
        self.draft_checked(plan_together(requests)?, &[], Purpose::Hold)
    }
}

impl<P: Provider, S: Signer, C: Abi> Joint<'_, P, S, C> {
    /// Adds a call.
    pub fn with<D: Abi>(mut self, instance: &Instance<D>, call: impl MethodOf<D>) -> Self {
        call.collect_addresses(&mut self.addresses);
        self.requests.push(Request::new(instance, &call).and_then(|it| self.wallet.dated(it)));
        self
    }

    /// Builds the transaction without signing it. One that a script will refuse is built all the same.
    ///
    /// # Errors
    /// As [`Wallet::draft`].
    pub fn draft(self) -> Result<Draft<C>, CallError> {
        self.draft_to(Purpose::Hold)
    }

    fn draft_to(self, purpose: Purpose) -> Result<Draft<C>, CallError> {
        let requests: Vec<Request> = self.requests.into_iter().collect::<Result<_, _>>()?;
        self.wallet.draft_checked(plan_together(requests)?, &self.addresses, purpose)
    }

    /// Builds, signs and sends the transaction.
    ///
    /// # Errors
    /// As [`Wallet::call`]. A refusal is explained in the terms of the contract that refused.
    pub fn send(self) -> Result<Receipt<C>, CallError> {
        let wallet = self.wallet;
        wallet.submit(self.draft_to(Purpose::Send)?)
    }
}

impl<P, S, C: Abi> std::fmt::Debug for Joint<'_, P, S, C> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Joint of {} calls", self.requests.len())
    }
}

/// Evaluates each call with the others as its companions.
pub(crate) fn plan_together(requests: Vec<Request>) -> Result<Vec<Plan>, CallError> {
    if requests.iter().any(|request| request.held.contract().floats()) {
        return super::floating::plan(requests);
    }
    let mut seated: Vec<(usize, Arc<Held>)> =
        requests.iter().map(|each| (each.definition().seat.input, each.held.clone())).collect();
    seated.sort_by_key(|(input, _)| *input);
    let plan = |mut request: Request| {
        let method = request.definition();
        let mut others = method.seat.companions.iter().filter_map(|it| seated.get(it.input));
        if let Some(why) = others.find_map(|it| it.1.contract().why_no_companion()) {
            return Err(CallError::Invalid(why));
        }
        let aspects = method.seat.companions.iter().flat_map(|companion| {
            [Aspect::Contract, Aspect::Value, Aspect::State, Aspect::Identity]
                .into_iter()
                .filter_map(|aspect| {
                    let value = seated
                        .get(companion.input)?
                        .1
                        .aspect(aspect, &companion.type_of(aspect)?)?;
                    Some((Input::Companion(companion.input, aspect), value))
                })
        });
        let companions: Vec<(Input, Value)> = aspects.collect();
        let held = Arc::make_mut(&mut request.held);
        held.companions = companions;
        held.neighbours = seated.iter().map(|(_, other)| other.data()).collect();
        Plan::new(request, None)
    };
    requests.into_iter().map(plan).collect()
}

impl Held {
    /// What a method that expects `ty` reads of this coin.
    pub(crate) fn aspect(&self, aspect: Aspect, ty: &Type) -> Option<Value> {
        match aspect {
            Aspect::Contract => Some(Value::Bytes(self.locking.id().to_vec())),
            Aspect::Value => Some(Value::Int(self.coin.output.value.into())),
            Aspect::State => layout::decode(self.target(), ty, &self.state.stored),
            Aspect::Identity => self.identity().map(|identity| Value::Bytes(identity.to_vec())),
            Aspect::OutputCount | Aspect::NextValue(_) | Aspect::NextState(_) => None,
        }
    }
}
