//! A library whose author does not know the card.

/// The line of this file on which `ops::pick` may fault.
pub const LINE_OF_PICK: u32 = line!() + 18;

const GAIN: f32 = 3.0;

fn bias() -> f32 {
    0.5
}

/// Kernels and host code for every card.
#[vx::topology(machine = any_gpu, allow(W1029))]
pub mod ops {
    /// `y[0] = x[at]`.
    #[vx::kernel]
    pub fn pick<T>(
        at: usize,
        x: &Tensor![T, [?], Memory::HBM],
        y: &mut Tensor![T, [1], Memory::HBM],
    ) {
        y[0] = x[at];
    }

    /// A vector on the card.
    pub type Quad = Tensor![f32, [4], Memory::HBM];

    #[on(Topology::Device)]
    fn twice(v: f32) -> f32 {
        v + v
    }

    /// Doubles each element.
    #[vx::kernel(on = Topology::Device)]
    pub fn double(x: &mut Tensor![f32, [?n], Memory::HBM]) {
        for i in 0..n {
            x[i] = twice(x[i]);
        }
    }

    #[vx::kernel]
    fn add(x: &Tensor![f32, [?n], Memory::HBM], y: &mut Tensor![f32, [?n], Memory::HBM]) {
        for i in 0..n {
            y[i] += x[i];
        }
    }

    /// An importer can build this, and the private kernel with it.
    pub fn plus_one(x: &Tensor![f32, [?n], Memory::HBM]) -> Tensor![f32, [?], Memory::HBM] {
        let mut y = <Tensor![f32, [?], Memory::HBM]>::fill([n], 1.0);
        add(x, &mut y);
        y
    }

    /// No importer can build this, since it calls out of the program.
    pub fn with_bias(x: Quad) -> (Quad, Option<Quad>) {
        let mut y = Quad::fill(super::bias());
        add(&x, &mut y);
        (x, Some(y))
    }

    /// An element.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Pair(pub f32, pub f32);

    /// Exchanges the numbers of each pair.
    #[vx::kernel]
    pub fn flip(x: &mut Tensor![Pair, [?n], Memory::HBM]) {
        for i in 0..n {
            x[i] = Pair(x[i].1, x[i].0);
        }
    }

    /// Its fields are open.
    pub struct Weights {
        /// They are added.
        pub shift: Quad,
    }

    /// Its fields are not.
    pub struct Layer {
        shift: Quad,
    }

    impl Layer {
        /// One that adds `shift`.
        pub fn new(shift: f32) -> Self {
            let shift = Quad::fill(shift);
            Self { shift }
        }

        /// Zeros, which another thread makes.
        pub fn blank() -> Quad {
            #[tasks]
            {
                let task = #[spawn]
                {
                    Quad::new()
                };
                task.join()
            }
        }

        /// `x + shift`.
        pub fn forward(&self, x: &Quad) -> Quad {
            let mut y = x.clone();
            add(&self.shift, &mut y);
            y
        }
    }

    const GAIN: f32 = super::GAIN;
    static OFFSETS: [f32; 2] = [1.0, 2.0];

    #[on(Topology::Device)]
    fn amplified(v: f32) -> f32 {
        v * GAIN
    }

    /// Only this program can name the constants that its launch is passed.
    #[vx::kernel]
    pub fn amplify(x: &mut Quad) {
        for i in 0..4 {
            x[i] = amplified(x[i]) + OFFSETS[i % 2];
        }
    }

    /// It reads a private field, so it too runs as it is built here.
    #[vx::kernel]
    pub fn unshift(layer: &Layer, x: &mut Quad) {
        for i in 0..4 {
            x[i] -= layer.shift[i];
        }
    }
}
