"""Tells people what cannot wait until they open the console."""
