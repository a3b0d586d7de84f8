//! Admission as a build: a 70B-class model's weights, key-value cache and activations take 121.3 GiB,
//! so `large` builds for an H200. Change its machine to `h100_sxm`, and `cargo build` refuses it.
//!
//! `cargo run --release --example admission` runs the same code on a toy, which any computer holds.

mod common;

#[vx::topology(machine = any_gpu)]
mod model {
    /// Each layer's first matrix projects the activations to its keys.
    #[vx::kernel]
    fn store_keys(
        weights: &Tensor![f16, [?layers, 12, ?width, ?width], Memory::HBM],
        activations: &Tensor![f16, [?context, ?width], Memory::HBM],
        cache: &mut Tensor![f16, [?layers, 2, ?context, ?kv_width], Memory::HBM],
    ) {
        for layer in 0..layers {
            for token in 0..context {
                for key in 0..kv_width {
                    let mut sum = 0.0;
                    for i in 0..width {
                        sum += weights[layer][0][key][i] as f32 * activations[token][i] as f32;
                    }
                    cache[layer][0][token][key] = sum as f16;
                }
            }
        }
    }

    /// The checker sums the three tensors for each instance.
    pub fn prefill<
        const LAYERS: usize,
        const WIDTH: usize,
        const KV_WIDTH: usize,
        const CONTEXT: usize,
    >() -> Vec<f16> {
        let weights = <Tensor![f16, [LAYERS, 12, WIDTH, WIDTH], Memory::HBM]>::fill(0.25);
        let activations = <Tensor![f16, [CONTEXT, WIDTH], Memory::HBM]>::fill(0.5);
        let mut cache = <Tensor![f16, [LAYERS, 2, CONTEXT, KV_WIDTH], Memory::HBM]>::new();
        store_keys(&weights, &activations, &mut cache);
        cache.to_vec()
    }

    pub fn toy() -> Vec<f16> {
        prefill::<2, 40, 8, 5>()
    }
}

#[vx::topology(machine = h200, import model)]
mod large {
    /// 80 layers of 64 heads and 8 key-value heads, each of size 128, and 4096 tokens.
    #[allow(dead_code, reason = "the build admits it; running it takes an H200")]
    pub fn prefill() -> Vec<f16> {
        model::prefill::<80, { 64 * 128 }, { 8 * 128 }, 4096>()
    }
}

fn main() {
    let cache: Vec<f32> = model::toy().into_iter().map(f32::from).collect();
    // Each key sums 40 products, and no value is stored.
    let layer = [[40.0 * 0.25 * 0.5; 5 * 8], [0.0; 5 * 8]].concat();
    common::verify(&cache, &layer.repeat(2), 0.0);
    println!(
        "the toy held {} bytes of HBM",
        vx::usage(model::Memory::HBM).peak
    );
}
