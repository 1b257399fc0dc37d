"""The Cell."""
