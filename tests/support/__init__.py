"""Independent references and made-up inputs, for the tests and the benchmarks."""
