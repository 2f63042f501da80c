"""One no-op ticket of seven steps, written for each orchestrator. `benchmarks.overhead` runs them."""
