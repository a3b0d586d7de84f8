//! Named barriers, mbarriers, the copy engine and `wgmma`, in the ways that Triton does not use.

use vx_test_engine::Rule::{
    DivergentBarrier, Mbarrier, Misaligned, Misuse, ProxyFence, Race, UnknownInstruction,
};
use vx_test_engine::{Axis, LoadError, Swizzle, TensorMap};

use crate::harness::{Test, block, load_error, module};

/// The first warp writes its slots, and the second reads them.
fn handover(before: &str, give: &str, take: &str) -> String {
    format!(
        "{before} setp.ge.u32 %p, %t, 32; @%p bra TAKE; st.shared.u32 [%slot], %t; {give} ret;
        TAKE: {take} ld.shared.u32 %x, [%slot+-128]; st.global.u32 [%own], %x;"
    )
}

#[test]
fn a_named_barrier_orders_only_those_who_wait_at_it() {
    let (arrive, sync) = ("bar.arrive 1, 64;", "bar.sync 1, 64;");
    assert_eq!(block(64, &handover("", arrive, sync)).passes()[63], 31);
    block(64, &handover("", "bar.sync 1, 32;", "bar.sync 2, 32;")).breaks(Race, "the write");
    block(64, &handover("", sync, arrive)).breaks(Race, "the write");
    block(64, &handover("", "", sync)).breaks(DivergentBarrier, "too few threads");
    block(64, &handover("", arrive, "bar.sync 1, 96;")).breaks(DivergentBarrier, "in use for 64");
    block(128, sync).breaks(DivergentBarrier, "more warps at once");
}

fn init(arrivals: u32) -> String {
    format!(
        ".shared .align 8 .b64 gate; setp.eq.u32 %q, %t, 0;
        @%q mbarrier.init.shared.b64 [gate], {arrivals}; bar.sync 0;"
    )
}

fn wait(parity: u32) -> String {
    format!("{{ L: mbarrier.try_wait.parity.shared.b64 %p, [gate], {parity}; @!%p bra L; }}")
}

#[test]
fn an_mbarrier_passes_on_what_came_before_each_arrival() {
    let arrive = "mbarrier.arrive.shared.b64 _, [gate];";
    let of_one = format!("@%q {arrive}");
    let run =
        |arrivals, give: &str, parity| block(64, &handover(&init(arrivals), give, &wait(parity)));
    assert_eq!(run(32, arrive, 0).passes()[63], 31);
    run(1, &format!("bar.warp.sync -1; {of_one}"), 0).passes();
    run(1, &of_one, 0).breaks(Race, "the write by thread [1, 0, 0]");
    run(33, arrive, 0).breaks(DivergentBarrier, "lacks 1 arrivals");
    run(33, arrive, 1).breaks(Race, "the write");
    let early = handover(&init(32).replace("bar.sync 0;", ""), arrive, &wait(0));
    block(64, &early).breaks(Race, "the write by thread [0, 0, 0]");
    block(1, "mbarrier.arrive.shared.b64 _, [%tile];").breaks(Mbarrier, "no `mbarrier.init`");
    let overwritten = init(1) + "st.shared.u32 [gate+4], 0;" + arrive;
    block(1, &overwritten).breaks(Mbarrier, "overwritten");
}

#[test]
fn a_test_of_an_mbarrier_may_fail() {
    let body = init(1)
        + "mbarrier.test_wait.parity.shared.b64 %p, [gate], 0;
        selp.u32 %x, 1, 2, %p; st.global.u32 [%own], %x;";
    assert_eq!(block(1, &body).passes()[0], 2);
}

/// `%record` is the map of 3 rows of 7 words, 8 words apart. Word `i` holds `100 + i`.
fn with_map(body: &str) -> Test {
    let body = init(1) + ".shared .align 128 .b8 box[128];" + body;
    block(1, &body).with(|test| {
        let axes = [(7, 4, 4), (3, 32, 2)].map(|(size, stride, box_size)| Axis {
            size,
            stride,
            box_size,
        });
        let map = TensorMap {
            address: test.data,
            axes: axes.into(),
            swizzle: Swizzle::None,
        };
        let record = u64::from_le_bytes(test.launch.arguments[0][..].try_into().unwrap());
        let words: Vec<_> = (100..132).flat_map(u32::to_le_bytes).collect();
        test.memory.write(record, &map.encode()).unwrap();
        test.memory.write(test.data, &words).unwrap();
    })
}

fn load(corner: &str) -> String {
    format!(
        "mbarrier.arrive.expect_tx.shared.b64 _, [gate], 32;
        cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
            [box], [%record, {{{corner}}}], [gate];"
    )
}

#[test]
fn what_is_outside_a_tensor_is_loaded_as_zeros() {
    let show = "ld.shared.v4.u32 {%x, %y, %z, %w}, [box+16]; st.global.v4.u32 [%data+512], {%x, %y, %z, %w};";
    let second_row =
        |corner| with_map(&(load(corner) + &wait(0) + show)).passes()[128..132].to_vec();
    assert_eq!(second_row("4, 1"), [120, 121, 122, 0]);
    assert_eq!(second_row("0, -1"), [100, 101, 102, 103]);
    assert_eq!(second_row("0, 2"), [0; 4]);
    with_map(&(load("0, 0") + show)).breaks(Race, "after the background copy");
    with_map(&load("0, 0")).breaks(Race, "the block ends with no wait");
    with_map(&format!("st.global.u32 [%data], 1; {}", load("0, 0"))).breaks(Race, "has written");
    with_map(&load("1, 0")).breaks(Misaligned, "rows are not aligned");
    with_map(&load("0, 0").replace("[box]", "[box+16]")).breaks(Misaligned, "128 bytes");
    with_map(&load("0, 0").replace("%record", "%data")).breaks(Misuse, "no tensor map");
    with_map(&format!("st.shared.u32 [box], 1; {}", load("0, 0"))).breaks(ProxyFence, "the write");
}

#[test]
fn a_store_stays_in_its_tensor_and_is_over_only_after_its_wait() {
    let store = |after: &str| {
        with_map(&format!(
            "st.shared.v4.u32 [box], {{1, 2, 3, 4}}; fence.proxy.async;
            cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%record, {{4, 2}}], [box];
            cp.async.bulk.commit_group; {after}"
        ))
    };
    let (reuse, look) = ("st.shared.u32 [box], 0;", "ld.global.u32 %x, [%data+80];");
    let words = store(&format!("cp.async.bulk.wait_group 0; {reuse} {look}")).passes();
    assert_eq!(words[19..25], [119, 1, 2, 3, 123, 124]);
    assert_eq!(words[28], 128);
    store(reuse).breaks(Race, "after the background read");
    store(&format!("cp.async.bulk.wait_group.read 0; {look}")).breaks(Race, "background copy");
}

#[test]
fn matrices_are_stored_as_they_are_loaded() {
    let body = |store, load| {
        format!(
            "mad.lo.u32 %x, %t, 16, %tile; mad.lo.u32 %y, %t, 0x20002, 0x10000;
            stmatrix.sync.aligned.m8n8.x1{store}.shared.b16 [%x], {{%y}}; bar.warp.sync -1;
            ldmatrix.sync.aligned.m8n8.x1{load}.shared.b16 {{%z}}, [%x]; st.global.u32 [%own], %z;"
        )
    };
    assert_eq!(block(32, &body(".trans", ".trans")).passes()[1], 0x3_0002);
    assert_eq!(block(32, &body(".trans", "")).passes()[1], 0x18_0010);
}

fn hopper(threads: u32, body: &str) -> Test {
    Test::new(&module(body).replace("sm_90", "sm_90a"), 1, threads)
}

/// Ones times a tile of bytes in the 32-byte swizzle, whose word `i` is `i`.
const PRODUCT: &str = "
    setp.lt.u32 %p, %t, 64; @%p st.shared.u32 [%slot], %t; fence.proxy.async; bar.sync 0;
    shr.u32 %b, %tile, 4; cvt.u64.u32 %a, %b; or.b64 %a, %a, 0xc000000000000000; mov.u32 %b, 0x01010101;
    wgmma.fence.sync.aligned;
    wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.u8 {%x, %y, %z, %w}, {%b, %b, %b, %b}, %a, 0;
    wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
    st.global.u32 [%own], %y;";

#[test]
fn a_product_keeps_its_registers_from_its_fence_to_its_wait() {
    let column = |n: u32| (8 * n..8 * n + 8).sum::<u32>();
    assert_eq!(
        hopper(128, PRODUCT).passes()[124..128],
        [1, 3, 5, 7].map(column)
    );
    let planted = |old, new| hopper(128, &PRODUCT.replace(old, new));
    planted("wgmma.commit", "add.u32 %b, %b, 1; wgmma.commit")
        .breaks(Race, "no `wgmma.wait_group`");
    planted("wgmma.mma", "add.u32 %b, %b, 1; wgmma.mma").breaks(Race, "no `wgmma.fence`");
    planted("aligned 0", "aligned 1").breaks(Race, "no `wgmma.wait_group`");
    planted("0xc000000000000000", "0").breaks(UnknownInstruction, "no swizzle");
    planted("fence.proxy.async;", "").breaks(ProxyFence, "the write");
    planted(
        "fence.proxy.async; bar.sync 0;",
        "bar.sync 0; fence.proxy.async;",
    )
    .passes();
    hopper(96, PRODUCT).breaks(DivergentBarrier, "not all of its warpgroup");
}

#[test]
fn an_instruction_needs_its_chip() {
    for (target, instruction) in [
        ("sm_90", "wgmma.fence.sync.aligned;"),
        ("sm_100a", "wgmma.fence.sync.aligned;"),
        ("sm_90", "setmaxnreg.dec.sync.aligned.u32 24;"),
        ("sm_89", "elect.sync %x|%p, -1;"),
        ("sm_80", "cp.async.bulk.commit_group;"),
    ] {
        let error = load_error(&module(instruction).replace("sm_90", target));
        assert!(matches!(error, LoadError::Invalid { .. }), "{error}");
    }
}
