//! `bindgen INPUT FOLDER` writes the module and its JavaScript, as `wasm-bindgen --target web` does.
//! That command takes several times as long to compile.

use std::error::Error;

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, folder] = &arguments[..] else { return Err("usage: bindgen INPUT FOLDER".into()) };
    Ok(Bindgen::new().input_path(input).out_name("glue").web(true)?.generate(folder)?)
}
