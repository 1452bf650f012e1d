"""The default recipe for photos."""
