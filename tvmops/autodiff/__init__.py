"""Transformations of graphs. They make more nodes, so their results fuse with everything else."""
