//! The program behind `cargo xtask demo` and `cargo xtask vectors`.

fn main() -> std::process::ExitCode {
    provium_tool::main(std::env::args_os().skip(1))
}
