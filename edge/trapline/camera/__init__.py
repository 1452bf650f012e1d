"""From a trigger and frames to scored crops."""
