//! The kernel stage's rules, from source text.

mod algorithms;
mod block_products;
mod bounds;
mod files;
mod moves;
mod nesting;
mod products;
mod races;
mod routines;
mod schedules;
mod tilings;
#[cfg(feature = "gpu")]
mod tuning;
mod verifier;

use crate::diagnostic::Diagnostics;
use crate::kernel::{Kernel, Trace, plan_kernels};
use crate::testing;

/// A program with one kernel, whose body starts on the first line.
fn program(body: &str) -> String {
    let tensor = |ty: &str| format!("Tensor<{ty}, Memory::HBM>");
    let params = [
        ("x", format!("&{}", tensor("f32, [?n]"))),
        ("y", format!("&mut {}", tensor("f32, [?n]"))),
        ("a", format!("&{}", tensor("f32, [?rows, ?cols]"))),
        ("m", format!("&mut {}", tensor("f32, [?rows, ?cols]"))),
        ("h", format!("&{}", tensor("bf16, [?, ?]"))),
        ("ids", format!("&{}", tensor("u32, [?n]"))),
        ("count", format!("&mut {}", tensor("u32, [2]"))),
        ("distinct", format!("&Distinct<{}>", tensor("u32, [?]"))),
        (
            "ranges",
            format!("&DisjointRanges<{}>", tensor("i32, [?, 2]")),
        ),
        ("w", "usize".to_owned()),
        ("k", "i32".to_owned()),
    ];
    let params = params.map(|(name, ty)| format!("{name}: {ty}")).join(", ");
    format!("machine = h100_sxm; #[vx::kernel] fn kernel({params}) {{ {body} \n}}")
}

#[track_caller]
fn check(body: &str) {
    testing::check(&program(body));
}

/// As [`check`], for the body of a loop `b` over blocks.
#[track_caller]
fn check_block(body: &str) {
    check(&format!("for b in 0..rows across blocks {{ {body} \n}}"));
}

/// A kernel that is accepted.
#[track_caller]
fn planned(body: &str) -> Kernel {
    planned_from(&program(body))
}

#[track_caller]
fn planned_from(source: &str) -> Kernel {
    testing::check(source);
    let (program, _) = testing::measure(source);
    plan_kernels(
        &program,
        &mut Trace::verifying(),
        &mut Diagnostics::default(),
    )
    .remove(0)
}
