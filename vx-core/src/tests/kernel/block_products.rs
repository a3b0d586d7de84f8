//! Which tiles of a block's products stay in fragments, and which copies run ahead.
//! `tests/kernels/block_products` has their results.

use super::{check, check_block, planned};

const FACTORS: &str = "let (p, q) = (Tensor<bf16, [64, 16], Memory::SMEM>::fill(1.0), Tensor<bf16, [16, 32], Memory::SMEM>::fill(1.0));";

/// The code follows a product into `s`, on whose line a mark stands for the words of a warning.
#[track_caller]
fn after_a_product(code: &str, mark: &str) {
    check_block(&format!(
        "{FACTORS} let mut s = Tensor<f32, [64, 32], Memory::REG>::new(); lanes::matmul(&mut s, &p, &q); {code} {mark}"
    ));
}

#[test]
fn loops_over_rows_and_columns_work_on_fragments() {
    for code in [
        "for i in 0..64 across lanes { for j in 0..32 { s[i][j] *= x[0]; } }",
        "for i in 0..64 across lanes(8) { for j in 0..32 across lanes { s[i][j] = s[i][j].max(0.0); } }",
        "for l in 0..2048 across lanes(128) { s[l >> 5][l & 31] += l as f32; }",
        "for i in 0..64 across lanes { let mut t = 0.0; #[unordered] for j in 0..20 { t += s[i][j]; } for j in 0..32 { s[i][j] /= t; } }",
        "for i in 0..64 across lanes { let mut t = 0.0; for j in 0..32 { t = if j < w { t.max(s[i][j]) } else { t }; } if b * 64 + i < n { y[b * 64 + i] = t; } }",
        "for i in 0..64 across subgroups(4) { let t = lanes::max(0..32, |j| s[i][j]); for j in 0..32 across lanes { s[i][j] -= t; } }",
        "let mut t = Tensor<f32, [64, 32], Memory::SMEM>::new(); lanes::copy(&mut t, &s, [0, 0]); y[b] = t[3][4];",
    ] {
        after_a_product(code, "");
    }
}

#[test]
fn a_mask_may_be_a_range_of_the_columns() {
    let masked =
        |range| format!("for i in 0..32 across lanes {{ for j in {range} {{ s[i][j] = 0.0; }} }}");
    for range in [
        "i + 1..32",
        "8..32",
        "i..=31",
        "k.max(0)..32",
        "0..w.min(32)",
        "0..w % 32",
    ] {
        after_a_product(&masked(range), "");
    }
    for range in ["k..32", "0..w", "i - 1..32"] {
        after_a_product(&masked(range), "//~ W1037 could reach outside");
    }
}

#[test]
fn any_other_use_is_reported() {
    for code in [
        "y[b] = s[3][4];",
        "for i in 0..64 across lanes { for j in 0..32 { s[63 - i][j] = 0.0; } }",
        "for i in 0..64 across lanes { for j in 1..32 { s[i][j] += s[i][j - 1]; } }",
        "for i in 0..64 across lanes { let mut t = 0.0; for j in 0..32 { t += s[i][j]; s[i][j] = t; } }",
        "for i in 0..64 across lanes { let mut t = 0.0; if i > w { for j in 0..32 { t = t.max(s[i][j]); } } for j in 0..32 { s[i][j] = t; } }",
        "for i in 0..64 across lanes { for j in 0..32 { y[b * 64 + i] = y[b * 64 + i] * 0.5 + s[i][j]; } }",
        "let mut d = Tensor<f32, [16, 32], Memory::REG>::new(); lanes::matmul(&mut d, p.transposed(), &s);",
    ] {
        after_a_product(code, "//~ W1037 `s` stays");
    }
}

#[test]
fn block_code_has_tiles_in_registers_only_beside_a_product() {
    check_block("let t = Tensor<f32, [16, 8], Memory::REG>::new(); //~ E6032 no `lanes::matmul`");
    check_block(&format!(
        "{FACTORS} let mut s = Tensor<f32, [64, 4], Memory::REG>::new(); lanes::matmul(&mut s, &p, &q[(.., 0..4)]); //~ W1037"
    ));
}

#[test]
fn a_block_has_lanes_enough_for_its_sums() {
    let lanes = |rows: u32, columns: u32| {
        let body = format!(
            "for b in 0..rows across blocks {{
                let (p, q) = (Tensor<bf16, [{rows}, 16], Memory::SMEM>::new(), Tensor<bf16, [16, {columns}], Memory::SMEM>::new());
                let mut s = Tensor<f32, [{rows}, {columns}], Memory::REG>::new();
                lanes::matmul(&mut s, &p, &q);
            }}"
        );
        planned(&body).phases[0].lanes
    };
    assert_eq!(
        [lanes(16, 8), lanes(128, 128), lanes(128, 256)],
        [128, 128, 256]
    );
}

fn pipelined(stages: &str, rows: u32, body: &str) -> String {
    format!(
        "#[pipeline({stages})] for i in 0..w {{ let mut t = Tensor<f32, [{rows}, 64], Memory::SMEM>::new(); {body} y[b] = t[1][2]; }}"
    )
}

const COPY: &str = "lanes::copy(&mut t, a, [i * 8, 0]);";

#[test]
fn every_stage_counts_against_capacity() {
    check_block(&pipelined("3", 256, COPY));
    check_block(&(pipelined("4", 256, COPY) + "//~ E6010"));
}

#[test]
fn a_pipeline_is_a_constant_on_a_loop_of_block_code() {
    for stages in ["0", "17", "w"] {
        check_block(&(pipelined(stages, 8, COPY) + "//~ E6032 from 1 to 16"));
    }
    check("#[pipeline(2)] for i in 0..n { y[i] = 0.0; } //~ E6032 block code");
    check_block(
        "for l in 0..4 across lanes { #[pipeline(2)] for i in 0..4 {} } //~ E6032 block code",
    );
}

#[test]
fn a_copy_that_cannot_run_ahead_is_reported() {
    for body in [
        "lanes::copy(&mut t, a, [y[b] as usize, 0]);",
        "if k > 0 { lanes::copy(&mut t, a, [i, 0]); }",
        "lanes::copy(&mut t, a, [i, 0]); if t[0][0] > 0.0 { break; }",
        "",
    ] {
        check_block(&(pipelined("2", 8, body) + "//~ W1104"));
    }
}
