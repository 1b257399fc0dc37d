"""Runs a jitted NumPy function over a Dask array on a local cluster. It needs dask[array,distributed]."""

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import tvmops

EARTH_RADIUS_KM = 6371.0
GREENWICH = np.radians(51.4779)


@tvmops.jit
def distance_to_greenwich(latitude, longitude):
    latitude, longitude = np.radians(latitude), np.radians(longitude)
    across = np.cos(latitude) * np.cos(GREENWICH) * np.sin(longitude / 2) ** 2
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.sin((latitude - GREENWICH) / 2) ** 2 + across))


def local_cluster(workers=None):
    """Dask starts a thread for each core, and tvmops runs each kernel on the thread that calls it."""
    return LocalCluster(n_workers=workers, host="127.0.0.1", dashboard_address=None, scheduler_port=0)


def main():
    generator, size, block = da.random.default_rng(0), 20_000_000, 1_000_000
    latitude = generator.uniform(-90, 90, size, chunks=block)
    longitude = generator.uniform(-180, 180, size, chunks=block)
    with local_cluster() as cluster, Client(cluster):
        distances = da.map_blocks(distance_to_greenwich, latitude, longitude, dtype=np.float64)
        print(f"mean distance: {distances.mean().compute():,.0f} km")


if __name__ == "__main__":
    main()
