"""Entropy and mutual information of columns of codes, in bits."""

import numpy as np


def entropy(codes: np.ndarray) -> float:
    """The plug-in entropy of non-negative integers."""
    dense = codes.max(initial=0) < 8 * len(codes) + 1024
    counts = np.bincount(codes) if dense else np.unique(codes, return_counts=True)[1]
    shares = counts[counts > 0] / len(codes)
    return float(shares @ np.log2(1 / shares))


def information_with(column: np.ndarray, attributes: np.ndarray) -> np.ndarray:
    """The mutual information between one column and each attribute."""
    own, width = entropy(column), int(column.max(initial=0)) + 1
    shared = [own + entropy(values) - entropy(values * width + column) for values in attributes.T]
    return np.maximum(shared, 0.0)
