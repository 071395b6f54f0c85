"""The neural methods against their peers, side by side on the same cores.

python experiments/network_speed.py step [--pairs N]
python experiments/network_speed.py idelucs DATA NAME --peer PYTHON
python experiments/network_speed.py sweep DATA NAME [--seeds N] [--commands N]
"""

import math
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import tyro
from common import CGRJAX, fasta_path, load_set, measure, print_table
from peers import measure_idelucs

import cgrjax
from cgrjax.io.text import write_fasta
from cgrjax.sequences import decode


def step(pairs: int = 213, steps: int = 12) -> None:
    """Seconds for one step of five CGRclust networks, in the chunks that the trainer picks and in one."""
    cgrjax.use_cores()
    import cgrclust_twin
    import jax
    import torch

    from cgrjax.configs.cluster import CGRclust
    from cgrjax.ensemble.devices import MEMBERS, plan_layout, spread
    from cgrjax.ensemble.pairs import PairStudy
    from cgrjax.ensemble.trainer import Trial, ensemble_init, ensemble_steps, member_seeds, take
    from cgrjax.jobs.cluster.published import cgrclust

    def seconds(work) -> float:
        start = time.perf_counter()
        jax.block_until_ready(work())
        return time.perf_counter() - start

    config = cgrclust(CGRclust(batch_size=pairs), 3)
    sequences = list(np.random.default_rng(0).integers(4, size=(pairs, 16_000), dtype=np.uint8))
    study = PairStudy(config, sequences, 3, editable=False)
    plan, (mesh, chunk) = study.plan([Trial(config, 0)]), plan_layout(config.members, study.footprint)
    views, twins = torch.tensor(np.asarray(plan.data[0])).unbind(1), [cgrclust_twin.Twin(3) for _ in range(5)]
    updates = [(twin, cgrclust_twin.adam(twin), *views) for twin in twins]
    theirs = min(seconds(lambda: [cgrclust_twin.step(*update) for update in updates]) for _ in range(2))

    def ours(size: int) -> float:
        data, own = spread(plan.data, mesh), take((member_seeds(0, 5), plan.settings), np.arange(size) % 5)
        members, count = ensemble_init(plan.recipe, mesh)(data, spread(own, mesh, MEMBERS)), max(steps // size, 4)
        run = ensemble_steps(plan.recipe, mesh).lower((data, np.int32(count)), members).compile()
        return math.ceil(5 / size) * seconds(lambda: run((data, np.int32(count)), members)) / count

    sizes = dict.fromkeys([chunk, math.ceil(5 / mesh.shape[MEMBERS]) * mesh.shape[MEMBERS]])
    rows = [(f"cgrjax, {size} at a time", ours(size)) for size in sizes]
    print_table(("Code", "Seconds", "Speed-up"), [(n, s, theirs / s) for n, s in [("PyTorch", theirs), *rows]], 2)


def idelucs(data: Path, name: str, /, peer: Path) -> None:
    """Whole processes at their defaults. The first cgrjax run compiles, and the second finds its cache."""
    sequences, labels = load_set(data, name)
    with tempfile.TemporaryDirectory() as scratch:
        fasta, count = Path(scratch, "input.fasta"), len(set(labels))
        write_fasta(fasta, zip(sequences.ids, map(decode, sequences.codes), strict=True))
        theirs = measure_idelucs(peer, fasta, count)
        words, env = ("cluster", fasta, "--clusters", count, "--method", "idelucs"), {"XDG_CACHE_HOME": scratch}
        costs = {"iDeLUCS": theirs} | {
            f"cgrjax, {run} run": measure(*CGRJAX, *words, "--out", Path(scratch, run), env=os.environ | env)
            for run in ("first", "second")
        }
    rows = ((code, *cost, theirs.seconds / cost.seconds) for code, cost in costs.items())
    print_table(("Code", "Seconds", "GB", "Speed-up"), rows)


def sweep(data: Path, name: str, /, seeds: int = 32, commands: int = 32) -> None:
    """One sweep of the default method against a command for each seed. With fewer commands, their time is scaled up."""
    given = (fasta_path(data, name), "--clusters", len(set(load_set(data, name)[1])))
    with tempfile.TemporaryDirectory() as scratch:
        out = ("--out", scratch, "--force")
        measure(*CGRJAX, "cluster", *given, *out)  # fills the compilation cache
        singles = np.mean(
            [measure(*CGRJAX, "cluster", *given, "--seed", seed, *out).seconds for seed in range(commands)]
        )
        swept = [measure(*CGRJAX, "sweep", *given, "--seeds", seeds, *out).seconds for _ in range(2)]
    rows = zip((f"{seeds} commands", "sweep", "sweep again"), (seeds * singles, *swept), strict=True)
    print_table(("Run", "Seconds", "Speed-up"), ((run, spent, seeds * singles / spent) for run, spent in rows))


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"step": step, "idelucs": idelucs, "sweep": sweep})
