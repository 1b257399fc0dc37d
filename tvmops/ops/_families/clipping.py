"""Clipping by norm."""

from .._adapters import clipping as library
from .._bind import function

clip_by_global_norm = function(library.clip_by_global_norm)
clip_by_norm = function(library.clip_by_norm)
