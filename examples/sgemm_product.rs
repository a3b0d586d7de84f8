//! A matrix product of `f32` that leaves its inner loops to `lanes::matmul`.

mod common;

#[vx::topology(machine = h100_sxm)]
pub mod gpu {
    const SUBGROUPS: usize = 8;
    /// The rows of the tile that one subgroup sums.
    const BAND: usize = 16;
    const HEIGHT: usize = SUBGROUPS * BAND;

    /// With a `SIDE` of 64 the three tiles take 80 KiB, which every card from sm_80 on can give a block.
    /// 128 is faster, where it fits.
    #[vx::kernel(instances(sgemm::<64>))]
    pub fn sgemm<const SIDE: usize>(
        a: &Tensor![f32, [?m, ?k], Memory::HBM],
        b: &Tensor![f32, [?k, ?n], Memory::HBM],
        c: &mut Tensor![f32, [?m, ?n], Memory::HBM],
    ) {
        #[across(blocks)]
        for top in (0..m).step_by(HEIGHT) {
            #[across(blocks)]
            for left in (0..n).step_by(SIDE) {
                let mut sums = <Tensor![f32, [SUBGROUPS, BAND, SIDE], Memory::SMEM]>::new();
                for depth in (0..k).step_by(SIDE) {
                    let mut of_a = <Tensor![f32, [HEIGHT, SIDE], Memory::SMEM]>::new();
                    let mut of_b = <Tensor![f32, [SIDE, SIDE], Memory::SMEM]>::new();
                    lanes::copy(&mut of_a, a, [top, depth]);
                    lanes::copy(&mut of_b, b, [depth, left]);
                    #[across(subgroups)]
                    for w in 0..SUBGROUPS {
                        lanes::matmul(&mut sums[w], &of_a[w * BAND..(w + 1) * BAND], &of_b);
                    }
                }
                #[across(subgroups)]
                for w in 0..SUBGROUPS {
                    lanes::copy(c, &sums[w], [top + w * BAND, left]);
                }
            }
        }
    }
}

fn main() {
    let m = common::size_or(515);
    let (k, n) = (2 * m + 1, m + 5);
    let (a, b) = (common::noise(m * k, 1), common::noise(k * n, 2));
    let mut c = common::zeros([m, n]);
    gpu::sgemm::<64>(
        &common::matrix([m, k], &a),
        &common::matrix([k, n], &b),
        &mut c,
    );
    common::verify(&c.to_vec(), &common::product(&a, &b, k, n), 1e-6 * k as f64);
}
