"""Tables of dynamic programming, checksums and binning."""

import numpy as np

from . import program


@program(lambda g, n: (g.integers(0, 4, n), g.integers(0, 4, n + 7)), (300,), (14,))
def edit_distance(first, second):
    table = np.zeros((len(first) + 1, len(second) + 1), np.int64)
    table[:, 0], table[0, :] = np.arange(len(first) + 1), np.arange(len(second) + 1)
    for i in range(1, len(first) + 1):
        for j in range(1, len(second) + 1):
            cost = 0 if first[i - 1] == second[j - 1] else 1
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + cost)
    return table


@program(lambda g, n, room: (g.integers(1, 40, n), g.random(n), room), (100, 1000), (11, 60))
def knapsack(weights, values, room):
    best = np.zeros((len(weights) + 1, room + 1))
    for item in range(len(weights)):
        for used in range(room + 1):
            if weights[item] <= used:
                best[item + 1, used] = max(best[item, used], best[item, used - weights[item]] + values[item])
            else:
                best[item + 1, used] = best[item, used]
    return best[-1, -1]


@program(lambda g, n: (g.integers(1, 50, n + 1),), (70,), (12,))
def matrix_chain_order(sizes):
    n = len(sizes) - 1
    cost = np.zeros((n, n), np.int64)
    for length in range(1, n):
        for i in range(n - length):
            j = i + length
            cost[i, j] = 1 << 40
            for k in range(i, j):
                candidate = cost[i, k] + cost[k + 1, j] + sizes[i] * sizes[k + 1] * sizes[j + 1]
                if candidate < cost[i, j]:
                    cost[i, j] = candidate
    return cost


@program(lambda g, n: (g.integers(1, 100, (n, n)).astype(np.int32),), (400,), (13,))
def shortest_paths(distance):
    for k in range(len(distance)):
        distance[:] = np.minimum(distance, distance[:, k, None] + distance[k, :])
    return distance


@program(lambda g, t, n: (np.log(g.random((t, n))), np.log(g.random((n, n)))), (3000, 24), (13, 5))
def viterbi(emission, transition):
    score, came_from = emission[0].copy(), np.zeros(emission.shape, np.int64)
    for t in range(1, len(emission)):
        options = score[:, None] + transition
        came_from[t] = np.argmax(options, axis=0)
        score = np.max(options, axis=0) + emission[t]
    path = np.zeros(len(emission), np.int64)
    path[-1] = np.argmax(score)
    for t in range(len(emission) - 1, 0, -1):
        path[t - 1] = came_from[t, path[t]]
    return path


@program(lambda g, n: (g.integers(0, 256, n).astype(np.uint8),), (20_000,), (15,))
def crc32(data):
    remainder = 0xFFFFFFFF
    for byte in data:
        remainder ^= int(byte)
        for _ in range(8):
            if remainder & 1:
                remainder = (remainder >> 1) ^ 0xEDB88320
            else:
                remainder >>= 1
    return remainder ^ 0xFFFFFFFF


@program(lambda g, n: (g.integers(0, 1 << 16, n),), (100_000,), (17,))
def fletcher(words):
    low = high = 0
    for i in range(len(words)):
        low = (low + words[i]) % 65535
        high = (high + low) % 65535
    return high << 16 | low


@program(lambda g, n: (g.integers(1, 5000, n),), (1000,), (10,))
def collatz_lengths(starts):
    lengths = np.zeros_like(starts)
    for i, value in enumerate(starts):
        while value != 1:
            value = value // 2 if value % 2 == 0 else 3 * value + 1
            lengths[i] += 1
    return lengths


@program(lambda g, n, bins: (g.random(n), g.random(n), bins), (100_000, 64), (40, 10))
def weighted_histogram(x, weights, bins):
    totals = np.zeros(bins)
    for value, weight in zip(x, weights):
        totals[min(int(value * bins), bins - 1)] += weight
    return totals


@program(lambda g, n, bins: (g.random(n), g.random(n), bins), (200_000, 100), (400, 10))
def radial_profile(radius, intensity, bins):
    profile, largest = np.zeros(bins), radius.max()
    for i in range(bins):
        ring = (largest * i / bins <= radius) & (radius < largest * (i + 1) / bins)
        profile[i] = intensity[ring].mean()
    return profile
