"""The estimators, the loop that they share, and runs on disk."""
