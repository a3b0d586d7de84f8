//! Triton's PTX must give the right results, and must be stopped once a wait or a fence is removed.
//!
//! vx and the interpreter could share a misreading of the manual. Triton's code runs on real cards.

mod program;

use half::bf16;

use crate::scenario::Settings;
use program::Element::{self, BF16, F16, F32, S8, S32};
use program::Program;

const H100: Settings = Settings(&[("CARD", "h100_sxm")]);

/// No multiple of a tile, and deep enough for each stage of a pipeline to be used again.
const SIZES: [usize; 3] = [144, 80, 528];
const SWIZZLES: [usize; 3] = [32, 64, 128];

/// A whole number from -4 to 4, so that every sum is exact in any order.
fn noise(seed: usize, row: usize, column: usize) -> f32 {
    let mixed = ((seed << 40 | row << 20 | column) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (((mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) % 9) as f32 - 4.0
}

struct Product {
    types: [Element; 2],
    order: &'static str,
    tile: [usize; 2],
}

impl Product {
    fn check(&self, program: Program) {
        let ([m, n, k], [input, output]) = (SIZES, self.types);
        let factor = |seed, is_transposed, [rows, columns]: [usize; 2]| match is_transposed {
            true => program.upload(input, [columns, rows], |j, i| noise(seed, i, j)),
            false => program.upload(input, [rows, columns], |i, j| noise(seed, i, j)),
        };
        let a = factor(1, self.order.starts_with('t'), [m, k]);
        let b = factor(2, self.order.ends_with('t'), [k, n]);
        let c = program.allocate(output, m, n);
        let grid = [m.div_ceil(self.tile[0]), n.div_ceil(self.tile[1])];
        program.launch(grid, &[&a, &b, &c], &SIZES.map(|it| it as u32));
        let found = program.download(&c);
        let table = |seed, at: &dyn Fn(usize, usize) -> (usize, usize), count| -> Vec<Vec<f32>> {
            let line = |i| {
                (0..k)
                    .map(|e| at(i, e))
                    .map(|(i, j)| noise(seed, i, j))
                    .collect()
            };
            (0..count).map(line).collect()
        };
        let (rows, columns) = (table(1, &|i, e| (i, e), m), table(2, &|j, e| (e, j), n));
        for (at, found) in found.iter().enumerate() {
            let sum = dot(&rows[at / n], &columns[at % n]);
            assert_eq!(*found, output.encode(sum), "element {at} is not {sum}");
        }
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b)
}

const fn product(types: [Element; 2], order: &'static str, tile: [usize; 2]) -> Product {
    Product { types, order, tile }
}

const PIPELINED: Product = product([BF16, BF16], "nn", [128, 256]);
const WITH_PRODUCER: Product = product([BF16, BF16], "nn", [64, 64]);
const BY_POINTERS: Product = product([BF16, F32], "nn", [64, 64]);
const BYTES: Product = product([S8, S32], "nt", [64, 64]);

/// All consumers write one word that tells the producer what to do. That is a race unless atomic.
fn with_producer(swizzle: usize, half: Element, order: &str) -> Program {
    let program = Program::new(&format!("producer_{swizzle}_{}_{order}", half.name()));
    program.replace(
        "st.shared.b32 \t[global_smem+",
        "st.relaxed.cta.shared.b32 [global_smem+",
    )
}

#[test]
#[ignore = "installs Triton"]
fn pipelined_products_are_right() {
    H100.passes(|| {
        PIPELINED.check(Program::new("gemm_bf16_nn"));
        product([F16, F16], "tt", [128, 32]).check(Program::new("gemm_f16_tt"));
        product([BF16, BF16], "nn", [64, 64]).check(Program::new("more_axes"));
    });
}

#[test]
#[ignore = "installs Triton"]
fn bytes_meet_every_swizzle() {
    H100.passes(|| {
        for swizzle in SWIZZLES {
            let program = Program::new(&format!("gemm_s8_{swizzle}"));
            assert_eq!(program.swizzles()[..2], [swizzle; 2]);
            assert_eq!(program.products(), ["s32.s8.s8 shared"]);
            BYTES.check(program);
        }
    });
}

#[test]
#[ignore = "installs Triton"]
fn a_factor_in_registers_meets_every_swizzle_and_order() {
    H100.passes(|| {
        for swizzle in SWIZZLES {
            for (half, order) in [(BF16, "nn"), (BF16, "nt"), (F16, "nn"), (F16, "nt")] {
                let (name, b) = (half.name(), u8::from(order == "nn"));
                let program = Program::new(&format!("registers_{swizzle}_{name}_{order}"));
                assert_eq!(program.swizzles()[1], swizzle);
                assert_eq!(
                    program.products(),
                    [format!("f32.{name}.{name} registers {b}")]
                );
                product([half, half], order, [64, swizzle / 2]).check(program);
            }
        }
    });
}

/// Each factor of each type lies both along the sum and across it.
#[test]
#[ignore = "installs Triton"]
fn a_producer_s_products_are_right_in_every_swizzle_and_order() {
    H100.passes(|| {
        for swizzle in SWIZZLES {
            for (half, order) in [(BF16, "nn"), (BF16, "tt"), (F16, "nt"), (F16, "tn")] {
                let (name, program) = (half.name(), with_producer(swizzle, half, order));
                let [a, b] = [order.starts_with('t'), order.ends_with('n')].map(u8::from);
                assert_eq!(program.swizzles()[..2], [swizzle; 2]);
                assert_eq!(
                    program.products(),
                    [format!("f32.{name}.{name} shared {a} {b}")]
                );
                product([half, half], order, [64, 64]).check(program);
            }
        }
    });
}

#[test]
#[ignore = "installs Triton"]
fn products_of_a_warp_are_right() {
    Settings(&[("CARD", "a100_80")]).passes(|| {
        BY_POINTERS.check(Program::new("pointers_80_bf16_nn"));
        product([F16, F32], "tt", [64, 64]).check(Program::new("pointers_80_f16_tt"));
        BYTES.check(Program::new("pointers_80_s8_nt"));
    });
}

/// Triton leaves out the fence that the manual asks for between `cp.async` and `wgmma`.
#[test]
#[ignore = "installs Triton"]
fn products_of_what_threads_have_copied_are_right_with_a_fence() {
    let fenced = |name| {
        let fence = "fence.proxy.async; wgmma.fence";
        Program::new(name).replace("wgmma.fence", fence)
    };
    H100.passes(|| {
        BY_POINTERS.check(fenced("pointers_90_bf16_nn"));
        BYTES.check(fenced("pointers_90_s8_nt"));
    });
    H100.aborts("[ProxyFence]", || {
        BY_POINTERS.check(Program::new("pointers_90_bf16_nn"))
    });
}

fn check_attention(program: Program, head: usize) {
    let (queries, keys, scale) = (136, 320, 0.02_f32);
    let input = |seed, rows| program.upload(BF16, [rows, head], |i, j| noise(seed, i, j));
    let (q, k, v) = (input(1, queries), input(2, keys), input(3, keys));
    let out = program.allocate(BF16, queries, head);
    program.launch([2, 1], &[&q, &k, &v, &out], &[keys as u32, scale.to_bits()]);
    let found = program.download(&out);
    let row = |seed, i| -> Vec<f32> { (0..head).map(|j| noise(seed, i, j)).collect() };
    let keys: Vec<_> = (0..keys).map(|key| row(2, key)).collect();
    let column = |j| -> Vec<f32> { (0..keys.len()).map(|key| noise(3, key, j)).collect() };
    let values: Vec<_> = (0..head).map(column).collect();
    for (i, found) in found.chunks(head).enumerate() {
        let query = row(1, i);
        let weight = |key: &Vec<f32>| (dot(&query, key) * scale).exp();
        let weights: Vec<_> = keys.iter().map(weight).collect();
        let total: f32 = weights.iter().sum();
        for (found, values) in found.iter().zip(&values) {
            let found = bf16::from_le_bytes([found[0], found[1]]).to_f32();
            let expected = dot(&weights, values) / total;
            let is_close = (found - expected).abs() < 0.005 * (1.0 + expected.abs());
            assert!(is_close, "{found} in row {i} is not {expected}");
        }
    }
}

#[test]
#[ignore = "installs Triton"]
fn attention_with_a_factor_in_registers_is_right() {
    H100.passes(|| {
        check_attention(Program::new("attention_64"), 64);
        check_attention(Program::new("attention_128"), 128);
    });
}

#[test]
#[ignore = "installs Triton"]
fn a_missing_wait_or_fence_is_stopped() {
    for (opcode, words) in [
        ("fence.proxy.async", "[ProxyFence] background read"),
        ("wgmma.fence", "no `wgmma.fence`"),
        ("wgmma.commit_group", "after the background read"),
        ("wgmma.wait_group", "after the background read"),
        ("cp.async.bulk.commit_group", "the block ends with no wait"),
        ("cp.async.bulk.wait_group", "the block ends with no wait"),
    ] {
        H100.aborts(words, || {
            PIPELINED.check(Program::new("gemm_bf16_nn").without(opcode))
        });
    }
    H100.aborts("no `wgmma.wait_group` after its product", || {
        let program = Program::new("attention_64").without("wgmma.wait_group");
        check_attention(program, 64)
    });
    H100.aborts("after the background read", || {
        let (one, two) = ("wait_group.sync.aligned 1", "wait_group.sync.aligned 2");
        PIPELINED.check(Program::new("gemm_bf16_nn").replace(one, two))
    });
}

#[test]
#[ignore = "installs Triton"]
fn a_producer_s_mistakes_are_stopped() {
    let wait = "mbarrier.try_wait.parity.shared.b64 complete,";
    for (old, new, words) in [
        (wait, "mov.pred complete, 1; //", "[Mbarrier]"),
        (
            "], 16384;",
            "], 8192;",
            "expects 8192 bytes, and is sent 16384",
        ),
        ("], 16384;", "], 16400;", "lacks 0 arrivals and 16 bytes"),
        (
            "mbarrier.arrive.shared::cta.b64 _,",
            "mov.b32 _, 0; //",
            "lacks 1 arrivals",
        ),
        ("bar.sync \t0, 128;", "", "[Race]"),
        (
            "bar.sync \t0, 128;",
            "bar.sync 0, 160;",
            "too few threads reach",
        ),
        (
            ".maxnreg 256",
            ".maxnreg 128",
            "registers that no warp gives up",
        ),
    ] {
        H100.aborts(words, || {
            WITH_PRODUCER.check(with_producer(128, BF16, "nn").replace(old, new))
        });
    }
}
