"""Reductions over the tensors of several towers."""

from kit import arr, fed, run, submodule


def every_tower_gets_the_mean(tf, tmp):
    routes, towers = submodule(tf, "python.distribute.all_reduce"), []
    for seed in range(4):
        with tf.device("/cpu:0"):
            towers.append(fed(tf, arr(2, 4, seed=seed)))

    def quarter(total):
        return total / 4

    ring = routes.build_ring_all_reduce(towers, 1, 1, [0, 1, 2, 3], tf.add, quarter)
    halving = routes.build_recursive_hd_all_reduce(towers, tf.maximum)
    return run(tf, [ring, halving, routes.build_shuffle_all_reduce(towers, ["/cpu:0"], tf.add_n, quarter)])
