"""What the cluster tests, the real-PyTorch tests, the benchmarks and the demo share."""
