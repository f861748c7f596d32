// Six kinds of work. Each is one step, which is repeated as often as sizes.rs says, so that a known share can be added.
use criterion::{criterion_group, criterion_main, Bencher, Criterion};
use std::collections::{HashMap, LinkedList};
use std::hint::black_box;

include!("../sizes.rs");
include!("../unrelated.rs");

fn repeat<T>(c: &mut Criterion, name: &str, size: usize, mut step: impl FnMut() -> T) {
    // With one type for all six, criterion's own code is compiled only once.
    let run: &mut dyn FnMut(&mut Bencher) = &mut |b| b.iter(|| (0..size).for_each(|_| drop(black_box(step()))));
    c.bench_function(name, run);
}

fn work(c: &mut Criterion) {
    unrelated();
    let words: Vec<String> = (0..40).map(|i| format!("word{}", i * 7919 % 40)).collect();
    let text = words.join(" ");
    let mut counts = HashMap::new();
    repeat(c, "arithmetic", ARITHMETIC, || {
        black_box(&text).bytes().fold(1u32, |hash, byte| (hash ^ byte as u32).wrapping_mul(16777619))
    });
    repeat(c, "counting", COUNTING, || words.iter().for_each(|word| *counts.entry(word).or_insert(0u64) += 1));
    repeat(c, "objects", OBJECTS, || (0..16).collect::<LinkedList<u32>>());
    repeat(c, "sorting", SORTING, || {
        let mut some = words[..16].to_vec();
        some.sort();
        some
    });
    repeat(c, "encoding", ENCODING, || format!("{:?}: {}", words[1], text.len()));
    repeat(c, "matching", MATCHING, || black_box(&text).chars().filter(char::is_ascii_digit).count());
}

criterion_group!(benches, work);
criterion_main!(benches);
