"""The whole system on loopback, with a rendered scene."""
