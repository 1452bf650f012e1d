"""The default recipe for recordings."""
