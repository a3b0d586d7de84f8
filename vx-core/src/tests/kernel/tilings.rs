//! What is refused of `vx::tiles` and `load`. `tests/kernels/tilings.rs` has their results.

use super::{check, check_block};

#[test]
fn tiles_stands_at_the_head_of_a_loop_that_names_each_axis() {
    check("for [i, j] in vx::tiles([rows, cols], [1, 2]) across blocks { m[i][j] = 0.0; }");
    check("let all = vx::tiles([n], [2]); //~ E6103 keep or adapt");
    check("for [i] in tiles([n], [2]) { y[i] = 0.0; } //~ E2002");
    for pattern in ["origin", "[ref i, j]", "[mut i, j]"] {
        check(&format!(
            "for {pattern} in vx::tiles([n, n], [1, 1]) {{}} //~ E6103"
        ));
    }
    for arguments in [
        "[n]",
        "[], []",
        "[n], [2], [2]",
        "n, [2]",
        "[n], [2, 2]",
        "[k], [2]",
    ] {
        check(&format!("for [i] in vx::tiles({arguments}) {{}} //~ E3003"));
    }
}

#[test]
fn its_axes_keep_the_rules_of_a_nest() {
    for body in [
        "for [i, j] in vx::tiles([rows, cols], [1, 1]) across blocks { m[i][0] = j as f32; }",
        "for [i, _] in vx::tiles([rows, cols], [1, 1]) across blocks { if i > w { break; } }",
        "for [_, _, _, _] in vx::tiles([n; 4], [1; 4]) across blocks {}",
        "for [_, _] in vx::tiles([n; 2], [1; 2]) across blocks(4) {}",
    ] {
        check(&format!("{body} //~ E6032"));
    }
}

fn load(shape: &str, arguments: &str) -> String {
    format!("let t = Tensor<f32, [{shape}], Memory::SMEM>::load({arguments});")
}

#[test]
fn a_load_is_a_copy_into_a_new_tile_of_block_code() {
    let tile = load("4", "x, [0]");
    check_block(&tile);
    check(&format!("{tile} //~ E6032 outside any"));
    check_block(&format!(
        "for l in 0..4 across lanes {{ {tile} }} //~ E6032 inside a lane loop"
    ));
    check_block(&(load("? <= 4", "x, [0]") + "//~ E6103 `new([n])`"));
    for arguments in ["x", "w, [0]", "a, [0]", "ids, [0]", "x, [0, 0]"] {
        check_block(&(load("4", arguments) + "//~ E3003"));
    }
}

#[test]
fn every_stage_of_a_load_counts_against_capacity() {
    let tile = load("256, 64", "a, [i, 0]");
    let pipelined =
        |stages| format!("#[pipeline({stages})] for i in 0..w {{ {tile} y[b] = t[1][2]; }}");
    check_block(&pipelined(3));
    check_block(&(pipelined(4) + "//~ E6010"));
}
