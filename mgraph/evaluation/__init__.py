"""How far a graph can be trusted: stability, sensitivity, simulation and benchmarks."""
