// Two kinds of work, as a round takes seconds for each. sizes.rs says how often each repeats its step.
use criterion::{black_box, criterion_group, criterion_main, Criterion};
use std::collections::HashMap;

include!("../sizes.rs");
include!("../unrelated.rs");

fn work(c: &mut Criterion) {
    unrelated();
    let words: Vec<String> = (0..40).map(|i| format!("word{}", i * 7919 % 40)).collect();
    let text = words.join(" ");
    let mut counts = HashMap::new();
    c.bench_function("arithmetic", |b| {
        b.iter(|| {
            for _ in 0..ARITHMETIC {
                black_box(black_box(&text).bytes().fold(1u32, |hash, byte| (hash ^ byte as u32).wrapping_mul(16777619)));
            }
        })
    });
    c.bench_function("counting", |b| {
        b.iter(|| {
            for word in words.iter().cycle().take(COUNTING * words.len()) {
                *counts.entry(word).or_insert(0u64) += 1;
            }
        })
    });
}

criterion_group!(benches, work);
criterion_main!(benches);
