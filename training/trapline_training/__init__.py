"""Data sets, backbones, fitting, evaluation and export."""
