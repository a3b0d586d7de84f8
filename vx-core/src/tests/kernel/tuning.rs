//! What a GPU makes of plain spellings. `tests/kernels` has their results, and `tests/sass.rs` their cost.

use super::{planned, planned_from};
use crate::kernel::ir::{Instruction, Layout, Phase, Scramble, Space, Stmt, contains, declared};
use crate::kernel::{Trace, lower};

/// What one lane runs of the kernel's first launch.
fn lowered(body: &str) -> Phase {
    let kernels = [planned(body)];
    let mut lowered = lower(&kernels, kernels[0].gpu.as_ref(), &mut Trace::verifying());
    let mut variants = lowered.remove(&kernels[0].id).unwrap().variants;
    variants.remove(0).gpu.unwrap().phase
}

fn has(phase: &Phase, test: fn(&Instruction) -> bool) -> bool {
    contains(
        &phase.body,
        &|stmt| matches!(stmt, Stmt::Instruction(it) if test(it)),
    )
}

fn tiles(phase: &Phase) -> Vec<(&str, &Layout)> {
    let buffers = declared(&phase.body)
        .into_iter()
        .map(|it| &phase.symbols[it]);
    let tiles = buffers.filter(|it| it.space == Space::Shared);
    tiles.map(|it| (it.name.as_str(), &it.layout)).collect()
}

#[test]
fn a_matrix_times_a_vector_takes_tiles_unless_its_lanes_read_neighbours() {
    let copies = |body| {
        has(&lowered(body), |it| {
            matches!(it, Instruction::CopyAsync { .. })
        })
    };
    assert!(copies(
        "for i in 0..rows { for e in 0..cols { y[i] += a[i][e] * x[e]; } }"
    ));
    assert!(!copies(
        "for j in 0..cols { for e in 0..rows { y[j] += a[e][j] * x[e]; } }"
    ));
    assert!(!copies(
        "for i in 0..rows { for e in 0..4 { y[i] += a[i][e] * x[e]; } }"
    ));
}

#[test]
fn a_sum_of_products_of_bytes_takes_tensor_cores_with_no_attribute() {
    // Whether it has `mma.sync`, and whether it has an entry point for `wgmma`.
    let takes = |step: &str| {
        let kernels = [planned_from(&format!(
            "machine = h100_sxm; #[vx::kernel] fn kernel(
                x: &Tensor<i8, [?m, ?k], Memory::HBM>, w: &Tensor<i8, [?n, ?k], Memory::HBM>,
                b: &Tensor<i8, [?k, ?n], Memory::HBM>, y: &mut Tensor<i32, [?m, ?n], Memory::HBM>,
            ) {{ for i in 0..m {{ for j in 0..n {{ let mut s = 0_i32; for e in 0..k {{ {step} }} y[i][j] += s; }} }} }}"
        ))];
        let lowered = lower(&kernels, kernels[0].gpu.as_ref(), &mut Trace::verifying());
        let variants = &lowered[&kernels[0].id].variants;
        let mut entries = variants.iter().filter_map(|it| it.gpu.as_ref());
        (
            entries.any(|entry| has(&entry.phase, |it| matches!(it, Instruction::Mma(_)))),
            variants.iter().any(|it| it.hopper.is_some()),
        )
    };
    for step in [
        "s += x[i][e] as i32 * w[j][e] as i32;",
        "s = i32::from(w[j][e]) * i32::from(x[i][e]) + s;",
        "s = s.wrapping_add((x[i][e] as i16 * w[j][e] as i16) as i32);",
    ] {
        assert_eq!(takes(step), (true, true), "{step}");
    }
    assert_eq!(
        takes("s += x[i][e] as i32 * b[e][j] as i32;"),
        (true, false)
    );
    for step in [
        "s += (x[i][e] * w[j][e]) as i32;",
        "s += x[i][e] as u8 as i32 * w[j][e] as i32;",
    ] {
        assert_eq!(takes(step), (false, false), "{step}");
    }
}

#[test]
fn a_gather_runs_in_the_background_whatever_its_alignment() {
    let phase = lowered(
        "for b in 0..rows across blocks {
            let mut t = Tensor<bf16, [16, 64], Memory::SMEM>::new();
            lanes::copy_rows_async(&mut t, h, ids, [b, w]).wait();
            lanes::copy(m, &t, [16 * b, 0]);
        }",
    );
    assert!(has(&phase, |it| matches!(
        it,
        Instruction::CopyAsync {
            bytes: 16,
            source_bytes: Some(_),
            ..
        }
    )));
    assert!(has(&phase, |it| matches!(
        it,
        Instruction::CopyAsync { bytes: 4, .. }
    )));
    assert!(has(&phase, |it| matches!(
        it,
        Instruction::LoadUnaligned { .. }
    )));
}

#[test]
fn a_row_is_kept_only_if_each_iteration_touches_its_own_element() {
    let keeps = |between: &str, last: &str| {
        let phase = lowered(&format!(
            "for b in 0..rows across blocks {{
                for c in 0..cols across lanes(128) {{ m[b][c] = a[b][c]; }}
                let top = lanes::max(0..cols, |c| m[b][c]);
                {between}
                for c in 0..cols across lanes(128) {{ {last} }}
            }}"
        ));
        tiles(&phase).iter().any(|(name, _)| *name == "row")
    };
    assert!(keeps("", "m[b][c] -= top;"));
    assert!(!keeps("", "if top > 0.0 { m[b][c] -= top; }"));
    assert!(!keeps("", "m[b][cols - 1 - c] -= top;"));
    assert!(!keeps("assert!(top > 0.0);", "m[b][c] -= top;"));
}

#[test]
fn a_tile_is_padded_only_where_that_saves_conflicts() {
    let padding = |element: &str| {
        let phase = lowered(&format!(
            "for b in 0..n / 32 across blocks {{
                let mut t = Tensor<f32, [32, 32], Memory::SMEM>::new();
                lanes::copy(&mut t, a, [b, 0]);
                for l in 0..32 across lanes {{
                    let mut sum = 0.0;
                    for e in 0..32 {{ sum += {element}; }}
                    y[32 * b + l] = sum;
                }}
            }}"
        ));
        tiles(&phase)[0].1.clone()
    };
    assert_eq!(padding("t[e][l]"), Layout::DENSE);
    assert_eq!(padding("t[l][e]"), Layout::RowMajor { padding: 1 });
}

#[test]
fn a_tile_with_no_rows_to_pad_is_swizzled() {
    let phase = lowered(
        "for b in 0..n / 32 across blocks {
            let mut t = Tensor<f32, [1024], Memory::SMEM>::new();
            for l in 0..32 across lanes { for e in 0..32 { t[32 * e + l] = x[32 * b + l]; } }
            for l in 0..32 across lanes {
                let mut sum = 0.0;
                for e in 0..32 { sum += t[32 * l + e]; }
                y[32 * b + l] = sum;
            }
        }",
    );
    let expected = Scramble {
        unit: 4,
        stride: 128,
        period: 32,
    };
    assert_eq!(*tiles(&phase)[0].1, Layout::Scrambled(expected));
}

fn shuffles_neighbours(body: &str) -> bool {
    has(&lowered(body), |it| {
        use crate::kernel::ir::ShuffleSource::{After, Before};
        matches!(
            it,
            Instruction::Shuffle {
                source: Before { .. } | After { .. },
                ..
            }
        )
    })
}

#[test]
fn a_stencil_takes_its_neighbours_by_shuffles_however_it_is_spelled() {
    for body in [
        "for i in 1..n - 1 { y[i] = x[i - 1] + x[i + 1]; }",
        "for i in 0..n - 2 { y[i + 1] += x[i] + x[i + 1] + x[i + 2]; }",
        "for i in 0..n { y[i] = x[i] - if i > 0 { x[i - 1] } else { 0.0 }; }",
        "for i in 0..n { if i == 0 || i == n - 1 { continue; } y[i] = x[i - 1] + x[i + 1]; }",
        "for i in 3..n - 3 { let mut s = 0.0; for d in 0..7 { s += x[i + d - 3]; } y[i] = s; }",
        "for i in 0..n { y[i] = x[i.saturating_sub(1)] + x[(i + 1).min(n - 1)]; }",
        "for i in 0..n { y[i] = x[(i + n - 1) % n] + x[(i + 1) % n]; }",
        "for i in 0..n { y[i] = x[i] + x[if i + 1 == n { 0 } else { i + 1 }]; }",
        "for i in 0..n as i32 { y[i as usize] = x[(i - 1).clamp(0, n as i32 - 1) as usize]; }",
        "for r in 1..rows - 1 { for c in 1..cols - 1 { m[r][c] = a[r - 1][c + 1] - a[r + 1][c - 1]; } }",
        "for r in 1..rows - 1 { for c in 1..cols - 1 {
            let mut s = 0.0;
            for i in 0..3 { for j in 0..3 { s += x[3 * i + j] * a[r + i - 1][c + j - 1]; } }
            m[r][c] = s;
        } }",
    ] {
        assert!(shuffles_neighbours(body), "{body}");
    }
}

#[test]
fn a_neighbour_that_the_source_may_not_read_is_not_loaded() {
    assert!(!shuffles_neighbours(
        "for i in 0..n - 1 { y[i] = if x[i] > 0.0 { x[i + 1] } else { 0.0 }; }"
    ));
}

#[test]
fn a_subgroup_reduces_in_runs_where_the_order_is_free() {
    let is_wide = |value: &str| {
        let body = format!(
            "for b in 0..rows across blocks {{ for s in 0..4_usize across subgroups {{
                y[4 * b + s] = lanes::{value} as f32;
            }} }}"
        );
        has(&lowered(&body), |it| {
            matches!(it, Instruction::LoadVector { .. })
        })
    };
    assert!(is_wide("sum_unordered(0..cols, |c| h[b][c] as f32 * x[c])"));
    assert!(is_wide("sum_unordered(0..cols, |c| a[b][c] * x[c / 32])"));
    assert!(is_wide("sum(0..n, |c| ids[c])"));
    assert!(is_wide("argmax(0..cols, |c| a[b][c])"));
    assert!(!is_wide("sum(0..cols, |c| a[b][c])"));
    assert!(!is_wide("max(0..cols, |c| a[b][c])"));
}

#[test]
fn a_copy_at_an_edge_has_wide_loads_of_its_own() {
    let phase = lowered(
        "for b in 0..rows across blocks {
            let mut t = Tensor<f32, [16, 64], Memory::SMEM>::new();
            lanes::copy(&mut t, a, [16 * b, 64]);
            for l in 0..64 across lanes { y[64 * b + l] = t[3][63 - l]; }
        }",
    );
    // A tile that is wholly inside takes no such loop.
    let is_wide = |it: &Stmt| matches!(it, Stmt::Instruction(Instruction::LoadVector { .. }));
    assert!(contains(&phase.body, &|stmt| {
        matches!(stmt, Stmt::Repeat(body) if contains(body, &is_wide))
    }));
}
