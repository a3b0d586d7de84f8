//! What each memory is said to hold, and what it refuses.

use std::thread;

use vx_runtime::{Tensor, TopologySpec, transfer, transfer_async, try_transfer, usage};

use crate::{counting, panic_message};

#[test]
fn counts_whole_granules_until_the_drop() {
    gpu_memory!(W, granule: Some(1024));
    let small = transfer(&counting(1), W);
    let large = transfer(&counting(257), W);
    let copy = small.clone();
    assert_eq!(usage(W).bytes, 4096);
    drop((large, copy));
    assert_eq!((usage(W).bytes, usage(W).peak), (1024, 4096));
}

#[test]
fn a_bool_is_one_byte_and_an_empty_tensor_none() {
    gpu_memory!(W);
    let _flags = Tensor::<bool, _, _>::zeros([3, 5], W);
    let _empty = Tensor::<f64, _, _>::zeros([7, 0], W);
    assert_eq!(usage(W).bytes, 15);
}

#[test]
fn fills_to_the_capacity_and_no_further() {
    gpu_memory!(W, capacity: Some(100));
    let most = transfer(&counting(20), W);
    let _rest = transfer(&counting(5), W);
    let refusal = try_transfer(&counting(2), W).unwrap_err().to_string();
    let facts = "`Memory::W` cannot take 8 more bytes: it holds 100 of its capacity of 100";
    assert!(refusal.starts_with(facts), "{refusal}");
    assert_eq!(usage(W).peak, 100);
    drop(most);
    assert_eq!(transfer(&counting(2), W).to_vec(), [0, 1]);
}

#[test]
fn every_way_to_make_a_tensor_is_refused() {
    gpu_memory!(W, capacity: Some(4));
    let full = transfer(&counting(1), W);
    for message in [
        panic_message(|| full.clone()),
        panic_message(|| transfer(&full, W)),
        panic_message(|| transfer_async(&full, W)),
        panic_message(|| Tensor::<u8, _, _>::zeros([1], W)),
    ] {
        assert!(message.contains("capacity of 4"), "{message}");
    }
    assert_eq!(usage(W).bytes, 4);
}

#[test]
fn overcommit_is_counted_and_not_refused() {
    gpu_memory!(W, capacity: Some(4), overcommit: true);
    let _tensor = transfer(&counting(10), W);
    assert_eq!(usage(W).bytes, 40);
}

#[test]
fn each_device_has_an_account_of_its_own() {
    gpu_memory!(W, capacity: Some(8));
    vx_runtime::topology! {
        Pair in W = TopologySpec { name: "Pair", count: 2, chip: None, sees_host: false }
    }
    let first = transfer(&counting(2), Pair[0]);
    assert_eq!((usage(W).bytes, usage(Pair[1]).bytes), (8, 0));
    let refusal = try_transfer(&counting(3), Pair[1]).unwrap_err();
    assert!(refusal.to_string().starts_with("`Memory::W` on device 1"));
    let message = panic_message(|| transfer(&first, Pair[2]));
    assert!(message.contains("no device 2"), "{message}");
}

#[test]
fn threads_that_compete_never_pass_the_capacity() {
    gpu_memory!(W, capacity: Some(400));
    let grab = || Vec::from_iter((0..100).filter_map(|_| try_transfer(&counting(1), W).ok()));
    let held = thread::scope(|scope| [(); 4].map(|()| scope.spawn(grab)).map(|t| t.join()));
    assert_eq!(held.iter().flatten().flatten().count(), 100);
    drop(held);
    assert_eq!((usage(W).bytes, usage(W).peak), (0, 400));
}

#[test]
fn an_allocation_that_fails_is_not_left_in_the_account() {
    gpu_memory!(W);
    let message = panic_message(|| Tensor::<u8, _, _>::zeros([1 << 60], W));
    assert!(message.contains("out of memory"), "{message}");
    let message = panic_message(|| Tensor::<u64, _, _>::zeros([1 << 60], W));
    assert!(message.contains("too large"), "{message}");
    assert_eq!((usage(W).bytes, usage(W).peak), (0, 0));
}
