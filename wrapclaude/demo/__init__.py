"""The real Claude Code against a scripted API, for `ctx demo`, `ctx doctor`, the tests and the benchmarks."""
