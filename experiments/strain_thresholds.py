"""How much the published routes' accuracy depends on their two cleaning thresholds.

python experiments/strain_thresholds.py DATA [SET]
"""

import argparse
from pathlib import Path

from common import print_table
from strain_accuracy import SETS, load_alignment, score

from cgrjax.configs.strains import Isomap, Spectral

MAX_MISSING = (0.02, 0.05, 0.25)
MIN_ENTROPY = (0.0, 0.05, 0.145, 0.25, "auto")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("set", nargs="?", default=SETS[0])
    args = parser.parse_args()
    labelled = load_alignment(args.data, args.set)
    rows = (
        [route.name, str(missing), *(score(labelled, route(missing, cut))[0] for cut in MIN_ENTROPY)]
        for route in (Spectral, Isomap)
        for missing in MAX_MISSING
    )
    print_table(["Route", "`--max-missing`", *(f"Entropy {cut}" for cut in MIN_ENTROPY)], rows)


if __name__ == "__main__":
    main()
