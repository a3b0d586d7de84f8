//! What a block at a matrix's edge costs beside an inner one, in the instructions that the test driver runs.

use vx::bf16;

use crate::kernels::common::{Matrix, matrix, zeros};
use crate::kernels::{gemm_bf16, in_loops};
use crate::traffic::count;

/// Two blocks by two, which is the least that plain loops give to tensor cores.
const SIDE: usize = 256;
/// A deeper sum would hide more of the stores.
const DEPTH: usize = 512;

type Gemm = fn(&Matrix<bf16>, &Matrix<bf16>, &mut Matrix);

fn assert_edges_are_cheap(kernel: &str, gemm: Gemm) {
    let ones = |shape @ [rows, cols]: [usize; 2]| matrix(shape, &vec![bf16::ONE; rows * cols]);
    let instructions = |m, n| {
        let mut c = zeros([m, n]);
        gemm(&ones([m, DEPTH]), &ones([DEPTH, n]), &mut c);
        assert!(c.to_vec().iter().all(|sum| *sum == DEPTH as f32));
        count("instructions", kernel) as f64
    };
    // The blocks that these add are nearly full, which is the most that an edge has to store.
    let (tall, wide) = (SIDE + 123, SIDE + 120);
    let inner = instructions(SIDE, SIDE) / 4.0;
    let lower = (instructions(tall, SIDE) - 4.0 * inner) / 2.0;
    let right = (instructions(SIDE, wide) - 4.0 * inner) / 2.0;
    let corner = instructions(tall, wide) - 4.0 * inner - 2.0 * (lower + right);
    for (edge, block) in [("lower", lower), ("right", right), ("lower right", corner)] {
        let ratio = block / inner;
        println!(
            "{kernel}: a block at the {edge} edge runs {ratio:.3} times an inner one's instructions"
        );
        assert!(ratio <= 1.2, "{ratio} at the {edge} edge");
    }
}

#[test]
fn an_edge_block_of_tiles_costs_little_more_than_an_inner_one() {
    assert_edges_are_cheap("vx_gemm", gemm_bf16::gpu::gemm);
}

#[test]
fn an_edge_block_of_plain_loops_costs_little_more_than_an_inner_one() {
    assert_edges_are_cheap("vx_plain_gemm", in_loops::plain_gemm);
}
