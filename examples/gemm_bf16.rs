//! A `bf16` matrix product on tensor cores. One pair of tiles is multiplied while the next two arrive.

mod common;

#[vx::topology(machine = h100_sxm)]
pub mod gpu {
    const HEIGHT: usize = 128;
    const WIDTH: usize = 128;
    const DEPTH: usize = 64;

    #[vx::kernel]
    pub fn gemm(
        a: &Tensor![bf16, [?m, ?k], Memory::HBM],
        b: &Tensor![bf16, [?k, ?n], Memory::HBM],
        c: &mut Tensor![f32, [?m, ?n], Memory::HBM],
    ) {
        #[across(blocks)]
        for [top, left] in vx::tiles([m, n], [HEIGHT, WIDTH]) {
            let mut sums = <Tensor![f32, [HEIGHT, WIDTH], Memory::REG]>::new();
            #[pipeline(3)]
            for depth in (0..k).step_by(DEPTH) {
                let of_a = <Tensor![bf16, [HEIGHT, DEPTH], Memory::SMEM]>::load(a, [top, depth]);
                let of_b = <Tensor![bf16, [DEPTH, WIDTH], Memory::SMEM]>::load(b, [depth, left]);
                lanes::matmul(&mut sums, &of_a, &of_b);
            }
            lanes::copy(c, &sums, [top, left]);
        }
    }
}

fn main() {
    let m = common::size_or(515);
    // Rows that start at multiples of 16 bytes are copied in the background, and others on the spot.
    for (k, n) in [
        (m + 6, m + 2),
        (m.next_multiple_of(8), 2 * m.next_multiple_of(8)),
    ] {
        let ((a, wide_a), (b, wide_b)) = (
            common::coarse_noise(m * k, 1),
            common::coarse_noise(k * n, 2),
        );
        let mut c = common::zeros([m, n]);
        gpu::gemm(
            &common::matrix([m, k], &a),
            &common::matrix([k, n], &b),
            &mut c,
        );
        common::verify_closely(
            &c.to_vec(),
            &common::product(&wide_a, &wide_b, k, n),
            1e-6 * k as f64,
        );
    }
    // Tensor cores round in their own way, but sums of small whole numbers are exact everywhere.
    let whole: Vec<f32> = common::noise(m * m, 3)
        .iter()
        .map(|x| (x * 8.0).round())
        .collect();
    let a = common::matrix(
        [m, m],
        &whole
            .iter()
            .copied()
            .map(vx::bf16::from_f32)
            .collect::<Vec<_>>(),
    );
    let mut c = common::zeros([m, m]);
    gpu::gemm(&a, &a, &mut c);
    common::verify(&c.to_vec(), &common::product(&whole, &whole, m, m), 0.0);
}
