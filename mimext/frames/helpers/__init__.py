"""What scripts call around `mice`: describing missingness, and preparing a run."""
