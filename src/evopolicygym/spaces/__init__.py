"""The format in which a Benchmark describes its observations and Actions."""
