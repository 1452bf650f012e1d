"""Openly licensed photos from iNaturalist, by species name."""
