"""The weights of segmentation's classes for the loss, from the statistics of a training split."""

import statistics as maths
from collections.abc import Sequence

from shardsmith.statistics import Statistics


def class_weights(class_names: Sequence[str], train: Statistics) -> dict[str, list[float]]:
    """Each class's weight for the loss, by two schemes. A class with no pixel in the training split weighs 0."""
    pixels, around = train["pixels_by_class"], train["pixels_of_images_by_class"]
    # Median-frequency balancing takes a class's share of the images that show it, not of all images.
    shares = {name: count / around[name] for name, count in pixels.items()}
    median = maths.median(shares.values()) if shares else 0
    return {
        "inverse_frequency": [
            pixels.total() / (len(shares) * pixels[name]) if name in shares else 0.0 for name in class_names
        ],
        "median_frequency": [median / shares[name] if name in shares else 0.0 for name in class_names],
    }
