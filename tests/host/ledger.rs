//! A run holds no more than the checker counted: each program here fills its memory exactly.

macro_rules! with_one_kib {
    ($name:ident { $($items:tt)* }) => {
        #[vx::topology(
            Memory CPU_DRAM {}
            Memory M { capacity: 1 KiB, scope: device, managed: explicit }
            Topology D {
                memory: Memory::M,
                transfer Memory::CPU_DRAM -> Memory::M : 1,
                transfer Memory::M -> Memory::CPU_DRAM : 1,
            }
        )]
        mod $name { $($items)* }

        #[test]
        fn $name() {
            assert_eq!($name::run(&vx::Tensor::fill(1)), 1);
            let usage = vx::usage($name::Memory::M);
            assert_eq!((usage.bytes, usage.peak), (0, 1024));
        }
    };
}

with_one_kib!(an_unread_transfer_is_freed_at_once {
    pub fn run(x: &Tensor![u8, [1024]]) -> u8 {
        let _unread = transfer(x, Memory::M);
        let read = transfer(x, Memory::M);
        read.to_vec()[0]
    }
});

with_one_kib!(a_temporary_ends_with_its_statement {
    pub fn run(x: &Tensor![u8, [1024]]) -> u8 {
        let mut once = transfer(transfer(x, Memory::M), Memory::CPU_DRAM);
        once[0] = transfer(x, Memory::M).to_vec()[0];
        once[1] = transfer(&once, Memory::M).to_vec()[0];
        once[1]
    }
});

with_one_kib!(a_tile_ends_with_its_last_owner {
    fn consume(tile: Tensor![u8, [1024], Memory::M]) -> u8 {
        tile.to_vec()[0]
    }

    pub fn run(x: &Tensor![u8, [1024]]) -> u8 {
        let mut product = 1;
        for _ in 0..3 {
            let tile = transfer(x, Memory::M);
            product *= tile.to_vec()[0];
        }
        let token = transfer_async(x, Memory::M);
        product *= consume(token.wait());
        product * consume(transfer(x, Memory::M))
    }
});

with_one_kib!(a_task_frees_its_tiles_before_its_join {
    pub fn run(x: &Tensor![u8, [1024]]) -> u8 {
        let mut product = 1;
        #[tasks]
        {
            for _ in 0..20 {
                let task = #[spawn]
                {
                    let tile = transfer(x, Memory::M);
                    tile.to_vec()[0]
                };
                product *= task.join();
            }
        }
        product
    }
});

#[vx::topology(Memory CPU_DRAM {} Memory M { capacity: 1 KiB, scope: device, managed: explicit })]
mod apart {}

#[test]
fn what_is_assigned_to_a_view_is_freed_with_the_viewed_tensor() {
    let [mut viewed, other] =
        [512; 2].map(|len| vx::Tensor::<u8, _, _>::zeros([len], apart::Memory::M));
    crate::assert_panics("`copy_from`", move || *viewed.slice_mut(..) = other);
    let usage = vx::usage(apart::Memory::M);
    assert_eq!((usage.bytes, usage.peak), (0, 1024));
}
