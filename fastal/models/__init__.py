"""Standardising, fits and function classes. Nothing here knows who asked for a label."""
