"""Times other libraries on the task of de.lua, and compares them with gpuopt's rate.

    de_peers.py PLACE VARIABLES MEMBERS GPUOPT_RATE PEER...      (peers: jax, jax-step, pygmo, scipy)

Each runs rand/1/bin with F = 0.5 and CR = 0.9 on Rastrigin's function in f64, in its own fastest form. Setting
up, the first population and compilation are left out of every timing.
"""

import os
import sys
import time

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

MUTATION, CROSSOVER, BOUND = 0.5, 0.9, 5.12
TIMINGS, SECONDS = 3, 0.5


class Unavailable(Exception):
    """The peer is installed, but cannot do the task here."""


def rastrigin(xp, x, axis):
    return 10 * x.shape[axis] + xp.sum(x * x - 10 * xp.cos(2 * xp.pi * x), axis=axis)


# A peer gives its version, and a function from a number of generations to the evaluations and seconds they took.


def jax_peer(variables, members, whole_loop=True):
    """On the GPU: all generations in one jitted loop, or else one jitted call for each."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    if jax.default_backend() != "gpu":
        raise Unavailable("it has no GPU")

    def distinct_others(key):
        """Three members for each, distinct from it and from each other, without sorting or rejection."""
        spans = jnp.array([[members - 1], [members - 2], [members - 3]], jnp.int32)
        a, b, c = jax.random.randint(key, (3, members), 0, spans, jnp.int32)
        b += b >= a
        c += c >= jnp.minimum(a, b)
        c += c >= jnp.maximum(a, b)
        own = jnp.arange(members, dtype=jnp.int32)
        return [(own + 1 + offset) % members for offset in (a, b, c)]

    def generation(_, state):
        key, x, values = state
        key, for_others, for_crossing, for_forced = jax.random.split(key, 4)
        a, b, c = distinct_others(for_others)
        mutant = jnp.clip(x[a] + MUTATION * (x[b] - x[c]), -BOUND, BOUND)
        forced = jax.random.randint(for_forced, (members, 1), 0, variables, jnp.int32)
        crossed = jax.random.uniform(for_crossing, x.shape, jnp.float32) < CROSSOVER
        trial = jnp.where(crossed | (jnp.arange(variables) == forced), mutant, x)
        scores = rastrigin(jnp, trial, 1)
        better = scores <= values
        return key, jnp.where(better[:, None], trial, x), jnp.where(better, scores, values)

    key, for_start = jax.random.split(jax.random.PRNGKey(1))
    x = jax.random.uniform(for_start, (members, variables), jnp.float64, -BOUND, BOUND)
    first = jax.block_until_ready((key, x, rastrigin(jnp, x, 1)))
    # With a fixed count, XLA need not ask the device after each generation whether the loop goes on.
    evolve = jax.jit(lambda state, count: jax.lax.fori_loop(0, count, generation, state), static_argnums=1)
    if not whole_loop:
        step = jax.jit(lambda state: generation(0, state))

        def evolve(state, count):
            for _ in range(count):
                state = step(state)
            return state

    def run(generations):
        jax.block_until_ready(evolve(first, generations))
        started = time.perf_counter()
        _, _, values = jax.block_until_ready(evolve(first, generations))
        seconds = time.perf_counter() - started
        assert values.dtype == jnp.float64 and values.mean() < first[2].mean()
        return generations * members, seconds

    return jax.__version__, run


def pygmo_peer(variables, members):
    """The algorithm and the function both in C++."""
    import pygmo

    first = pygmo.population(pygmo.rastrigin(variables), members, seed=1)

    def run(generations):
        rand1bin = pygmo.de(gen=generations, F=MUTATION, CR=CROSSOVER, variant=7, ftol=0, xtol=0, seed=1)
        algorithm = pygmo.algorithm(rand1bin)
        started = time.perf_counter()
        last = algorithm.evolve(first)
        seconds = time.perf_counter() - started
        return last.problem.get_fevals() - first.problem.get_fevals(), seconds

    return pygmo.__version__, run


def scipy_peer(variables, members):
    """One call of a NumPy function for each generation."""
    import numpy
    import scipy.optimize

    first = numpy.random.default_rng(1).uniform(-BOUND, BOUND, (members, variables))

    def run(generations):
        calls = []

        def objective(x):
            values = rastrigin(numpy, x, 0)
            calls.append((values.size, time.perf_counter()))
            return values

        scipy.optimize.differential_evolution(
            objective, [(-BOUND, BOUND)] * variables, strategy="rand1bin", maxiter=generations, tol=0,
            mutation=MUTATION, recombination=CROSSOVER, polish=False, init=first, updating="deferred",
            vectorized=True)
        return sum(size for size, _ in calls[1:]), calls[-1][1] - calls[0][1]

    return scipy.__version__, run


PEERS = {
    "jax": jax_peer,
    "jax-step": lambda variables, members: jax_peer(variables, members, whole_loop=False),
    "pygmo": pygmo_peer,
    "scipy": scipy_peer,
}


def best_rate(run):
    generations = 8
    while run(generations)[1] < SECONDS:
        generations *= 2
    return max(evaluations / seconds for evaluations, seconds in (run(generations) for _ in range(TIMINGS)))


def main():
    if len(sys.argv) < 6 or not set(sys.argv[5:]) <= set(PEERS):
        sys.exit(__doc__)
    variables, members, own_rate = int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4])
    print(f"\nRastrigin-{variables}, {members:,} members, {sys.argv[1]}")
    print(f"  {'gpuopt':16} {own_rate:9.3g} evaluations/s", flush=True)
    for name in sys.argv[5:]:
        try:
            version, run = PEERS[name](variables, members)
        except (ImportError, Unavailable) as why:
            print(f"  {name:16} skipped: {why}")
            continue
        rate = best_rate(run)
        print(f"  {name + ' ' + version:16} {rate:9.3g} evaluations/s  gpuopt is {own_rate / rate:.1f} times as fast")


if __name__ == "__main__":
    main()
