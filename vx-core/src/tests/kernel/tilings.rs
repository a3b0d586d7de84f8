//! What is refused of `vx::tiles` and `load`. `tests/kernels/tilings.rs` has their results.

use super::{check, check_block};

#[test]
fn tiles_stands_at_the_head_of_a_loop() {
    check("for [i, j] in vx::tiles([rows, cols], [1, 2]) across blocks { m[i][j] = 0.0; }");
    check("let all = vx::tiles([n], [2]); //~ E6103 head of a `for`");
    check("for [i] in tiles([n], [2]) { y[i] = 0.0; } //~ E2002 `vx::tiles`");
    check("for at in vx::tiles([rows, cols], [1, 1]) across blocks { m[at[0]][at[1]] = 0.0; }");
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
    ] {
        check(&format!("{body} //~ E6032"));
    }
}

#[test]
fn a_width_holds_for_each_axis() {
    let across = |lanes| format!("for [_, _] in vx::tiles([w; 2], [1; 2]) across {lanes} {{}}");
    check_block(&(across("lanes") + "//~ E6032 `lanes(8)`"));
    check_block(&across("lanes(8)"));
    check_block(&(across("lanes(64)") + "//~ E6032 4096 lanes"));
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
    for arguments in ["x", "w, [0]", "a, [0]", "ids, [0]", "x, [0, 0]", "x, w"] {
        check_block(&(load("4", arguments) + "//~ E3003"));
    }
}

#[test]
fn every_stage_of_a_load_counts_against_capacity() {
    let tile = load("256, 64", "a, [i, 0]");
    let pipelined =
        |stages| format!("#[pipeline({stages})] for i in 0..w {{ {tile} y[b] = t[1][2]; }}");
    check_block(&pipelined(3));
    check_block(&(pipelined(4) + "//~ E6010 fewer stages"));
}

#[test]
fn a_load_that_may_not_be_reached_has_one_stage() {
    let tile = "Tensor<f32, [256, 64], Memory::SMEM>::load(a, [i, 0])";
    check_block(&format!(
        "#[pipeline(4)] for i in 0..w {{ let _ = k > 0 && {tile}[1][2] > 0.0; }} //~ W1104"
    ));
}

#[test]
fn an_origin_in_an_array_runs_ahead() {
    let tile = load("8, 64", "a, at");
    check_block(&format!(
        "#[pipeline(2)] for i in 0..w {{ let at = [i, b]; {tile} y[b] = t[1][2]; }}"
    ));
}
