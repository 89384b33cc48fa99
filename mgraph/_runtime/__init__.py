"""What every other layer runs on: threads, kernels, the deadline, progress, plugins and errors."""
