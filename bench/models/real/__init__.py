"""Models that people really run. `workloads` has their sizes and inputs, and each library's module has `build`."""
