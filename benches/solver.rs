//! One thread's rollouts and derivatives, for comparing a change with what was there before.

mod workloads;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use workloads::{FRAMES, Wind, on_threads};

fn wind(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("wind");
    group.sample_size(10);
    for side in [5, 10, 17, 25] {
        let wind = Wind::new(side, false, 1).unwrap();
        for (name, run) in [
            ("rollout", Wind::rollout as fn(_, _) -> _),
            ("gradient", Wind::gradient),
            ("sensitivities", Wind::sensitivities),
        ] {
            group.bench_function(BenchmarkId::new(name, side), |bencher| {
                bencher.iter(|| on_threads(1, || run(&wind, FRAMES).unwrap()))
            });
        }
    }
}

criterion_group!(benches, wind);
criterion_main!(benches);
