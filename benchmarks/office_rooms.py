"""The clustering alone: rooms of generated plans from their true free space, without a drive."""

import numpy as np
from floor_plans import make_plan
from office import AREAS, adjusted_rand_index
from scipy.cluster.vq import vq

from bagpilot.learn.hierarchy.kmeans import kmeans
from bagpilot.learn.hierarchy.rooms import find_rooms


def main() -> None:
    for furniture in (False, True):
        indices = []
        for seed in range(5000, 5030):
            plan = make_plan(seed, AREAS[seed % len(AREAS)], furniture)
            height, width = np.array(plan.free.shape) // 2 * 2
            rooms = (plan.rooms * plan.free)[:height:2, :width:2]
            true, cells = rooms[rooms > 0], np.argwhere(rooms > 0).astype(float)
            some = cells[::23]
            centres = some[kmeans(some, len(np.unique(true)))[1]]
            found = find_rooms(plan.free[:height, :width])[0][rooms > 0], vq(cells, centres)[0]
            indices.append([adjusted_rand_index(true, labels) for labels in found])
        (peaks, means), worst = np.mean(indices, axis=0), np.min(indices, axis=0)[0]
        print(f"furniture {furniture}: {peaks:.3f} (worst {worst:.2f}); K-means {means:.3f}")


if __name__ == "__main__":
    main()
