//! What the npm package asks of the runtime: one function, from JSON to JSON.
//!
//! A request names an operation. Its answer is `{ok}`, `{error}`, or `{need, job}` when the host must
//! first [reach the network](crate::provider::hosted). The host then repeats the request, with that
//! `job` and what it was `given`. Only the package of the same version speaks this, so it may change.

mod chain;
mod contract;
mod draft;
mod error;
mod job;
mod objects;
mod request;
mod shown;
mod signing;
mod simulator;

use std::rc::Rc;

use error::Error;
use job::Job;
use request::Request;
use serde_json::{Value, json};
use wasm_bindgen::prelude::wasm_bindgen;

type Outcome<T = Value> = Result<T, Error>;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    fn fill_with_random(bytes: &mut [u8]);
}

#[cfg(target_arch = "wasm32")]
getrandom::register_custom_getrandom!(random);

#[cfg(target_arch = "wasm32")]
fn random(bytes: &mut [u8]) -> Result<(), getrandom::Error> {
    const MOST_AT_ONCE: usize = 65_536;
    bytes.chunks_mut(MOST_AT_ONCE).for_each(fill_with_random);
    Ok(())
}

#[wasm_bindgen]
pub fn ask(request: &str) -> String {
    answer(request).unwrap_or_else(|error| json!({"error": error.0})).to_string()
}

fn answer(text: &str) -> Outcome {
    let request = Request::parse(text)?;
    let known: Option<u64> = request.get("job")?;
    let job: Rc<Job> = known.map(objects::get).transpose()?.unwrap_or_default();
    let (given, first_new) = (request.get("given")?, objects::next_handle());
    let (outcome, need) = job.record.borrow_mut().run(given, || perform(&request, &job));
    if outcome.is_err() || need.is_some() {
        objects::release_from(first_new);
    }
    match need {
        Some(need) => {
            Ok(json!({"need": need, "job": known.unwrap_or_else(|| objects::share(job))}))
        }
        None => Ok(shown::object([("ok", outcome?)])),
    }
}

fn perform(request: &Request, job: &Rc<Job>) -> Outcome {
    match request.text("op")?.split_once('.').unwrap_or_default() {
        ("object", "release") => {
            objects::release(request.get("handle")?);
            Ok(Value::Null)
        }
        ("artifact", verb) => contract::artifact(verb, request, job),
        ("instance", verb) => contract::instance(verb, request, job),
        ("subscription", "poll") => contract::poll(request, job),
        ("provider", verb) => chain::provider(verb, request, job),
        ("simulator", verb) => simulator::simulator(verb, request),
        ("wallet", verb) => draft::wallet(verb, request, job),
        ("draft", verb) => draft::draft(verb, request, job),
        ("key", verb) => signing::key(verb, request),
        ("proposal", verb) => signing::proposal(verb, request, job),
        _ => Err(request.unknown()),
    }
}
