"""Writes TVM's TIR and builds it. Only this package imports `tvm`, and only a cache miss imports this package."""

from .._host import import_quietly

import_quietly("tvm")
