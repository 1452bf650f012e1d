"""From sound to scored spectrograms."""
