"""Reference baselines."""
