//! What is measured: the examples, and one of them again in plain loops.

#![allow(dead_code, reason = "their `main`s are not called")]
#![allow(clippy::duplicate_mod, reason = "each example stands on its own")]

#[path = "../../examples/attention.rs"]
pub mod attention;
#[path = "../../examples/common/mod.rs"]
pub mod common;
#[path = "../../examples/gelu.rs"]
pub mod gelu;
#[path = "../../examples/gemm_bf16.rs"]
pub mod gemm_bf16;
#[path = "../../examples/histogram.rs"]
pub mod histogram;
#[path = "../../examples/layernorm.rs"]
pub mod layernorm;
#[path = "../../examples/matmul.rs"]
pub mod matmul;
#[path = "../../examples/reduction.rs"]
pub mod reduction;
#[path = "../../examples/saxpy.rs"]
pub mod saxpy;
#[path = "../../examples/sgemm.rs"]
pub mod sgemm;
#[path = "../../examples/sgemm_product.rs"]
pub mod sgemm_product;
#[path = "../../examples/sgemm_registers.rs"]
pub mod sgemm_registers;
#[path = "../../examples/softmax.rs"]
pub mod softmax;
#[path = "../../examples/stencil.rs"]
pub mod stencil;
#[path = "../../examples/transpose.rs"]
pub mod transpose;

/// What `gemm_bf16` does with tiles.
#[vx::topology(machine = h100_sxm)]
pub mod in_loops {
    #[vx::kernel]
    pub fn plain_gemm(
        a: &Tensor![bf16, [?m, ?k], Memory::HBM],
        b: &Tensor![bf16, [?k, ?n], Memory::HBM],
        c: &mut Tensor![f32, [?m, ?n], Memory::HBM],
    ) {
        #[unordered]
        for i in 0..m {
            for j in 0..n {
                let mut sum = 0.0;
                for e in 0..k {
                    sum += a[i][e] as f32 * b[e][j] as f32;
                }
                c[i][j] = sum;
            }
        }
    }
}
