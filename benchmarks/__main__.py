"""`make bench`: the speed and memory figures in docs/performance.md. Each module can also be run alone."""

from benchmarks import admission, harness_readers, peer, scale

for benchmark in (peer, harness_readers, scale, admission):
    benchmark.main()
