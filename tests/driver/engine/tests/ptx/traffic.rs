//! The counts of bank conflicts, sectors and instructions.

use vx_test_engine::{Rule, Traffic};

use crate::harness::block;

const WIDE: &str = ".shared .align 128 .b8 wide[4096]; mov.u32 %x, wide;";

fn traffic(body: &str) -> Traffic {
    let mut test = block(32, body);
    test.launch.run(&mut test.memory).unwrap()
}

#[test]
fn words_in_one_bank_conflict() {
    for (stride, store, wavefronts, conflicts) in [
        (4, "u32 [%x], %t", 1, 0),
        (1, "u8 [%x], %t", 1, 0),
        (8, "u32 [%x], %t", 2, 1),
        (128, "u32 [%x], %t", 32, 31),
        (124, "u32 [%x], %t", 1, 0),
        (8, "v2.u32 [%x], {%t, %t}", 2, 0),
        (16, "v4.u32 [%x], {%t, %t, %t, %t}", 4, 0),
        (32, "v4.u32 [%x], {%t, %t, %t, %t}", 8, 4),
    ] {
        let body = format!("{WIDE} mad.lo.u32 %x, %t, {stride}, %x; st.shared.{store};");
        let total = traffic(&body).total;
        let counts = (total.wavefronts, total.bank_conflicts);
        assert_eq!(counts, (wavefronts, conflicts), "{body}");
    }
}

#[test]
fn one_word_is_broadcast() {
    let body = "st.shared.u32 [%slot], %t; bar.sync 0; ld.shared.u32 %x, [%tile];";
    assert_eq!(traffic(body).total.wavefronts, 2);
}

#[test]
fn the_rows_of_each_matrix_are_one_phase() {
    for (stride, conflicts) in [(16, 0), (80, 0), (64, 3), (128, 7)] {
        let body = format!(
            "{WIDE} mad.lo.u32 %x, %t, {stride}, %x;
            st.shared.v4.u32 [%x], {{%t, %t, %t, %t}}; bar.sync 0;
            ldmatrix.sync.aligned.m8n8.x2.shared.b16 {{%y, %z}}, [%x];"
        );
        assert_eq!(traffic(&body).total.bank_conflicts, conflicts * (4 + 2));
    }
}

#[test]
fn scattered_bytes_take_more_sectors() {
    for (stride, offset, sectors, least) in
        [(4, 0, 4, 4), (4, 4, 5, 4), (32, 0, 32, 4), (0, 0, 1, 1)]
    {
        let load = format!("ld.global.nc.u32 %x, [%a+{offset}];");
        let found = traffic(&format!(
            "mad.wide.u32 %a, %t, {stride}, %data; {load} {load}"
        ));
        assert_eq!(found.total.sectors, 2 * sectors);
        assert_eq!(found.total.least_sectors, 2 * least);
        assert_eq!(found.distinct_sectors, sectors);
        assert_eq!(found.worst.len(), usize::from(sectors > least));
    }
}

#[test]
fn a_background_copy_moves_only_its_source_bytes() {
    for bytes in [4, 8, 16] {
        let copy = |source_bytes| {
            format!(
                "{WIDE} mad.lo.u32 %x, %t, {bytes}, %x; mad.wide.u32 %a, %t, {bytes}, %data;
                st.global.u32 [%a], 0x04030201; mov.u32 %y, {source_bytes};
                cp.async.ca.shared.global [%x], [%a], {bytes}, %y; cp.async.wait_all;
                ld.shared.u32 %z, [%x]; st.global.u32 [%a], %z;"
            )
        };
        assert_eq!(block(32, &copy(2)).passes()[0], 0x0201);
        let [none, all] = [0, bytes].map(|it| traffic(&copy(it)).total.sectors);
        assert_eq!(all - none, bytes);
    }
}

#[test]
fn a_warp_pays_for_both_ways_of_a_branch_that_splits_it() {
    let instructions = |lanes: u32| {
        let body = format!(
            "setp.lt.u32 %p, %t, {lanes}; @%p bra LOW; add.u32 %x, %t, 1; mov.u32 %y, %x; bra END;
            LOW: add.u32 %x, %t, 2; END: st.global.u32 [%own], %x;"
        );
        traffic(&body).instructions - traffic("").instructions
    };
    assert_eq!([32, 0, 16].map(instructions), [4, 5, 6]);
}

#[test]
fn the_read_only_cache_does_not_see_the_launch_s_writes() {
    let body = |load| format!("st.global.u32 [%own], %t; {load}.u32 %x, [%own];");
    block(32, &body("ld.global")).passes();
    block(32, &body("ld.global.nc")).breaks(Rule::Race, "read-only cache");
}
