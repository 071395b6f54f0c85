"""What `cgrjax sweep` returns."""

from dataclasses import dataclass

from cgrjax.results import Assignments, Row


@dataclass(frozen=True, repr=False)
class Sweep:
    """The result of `cgrjax.sweep`. `pandas.DataFrame` takes either table as it is."""

    rows: list[Row]
    """One for each ensemble and each member."""
    spread: list[Row]
    """One for each setting, kind and measure."""
    chosen: Row
    """The setting and the seed of `assignments`: the most typical ensemble of the most stable setting."""
    assignments: Assignments

    def __str__(self) -> str:
        lines: dict[str, list[str]] = {}
        for row in self.spread:
            if row["kind"] == "ensemble" and row["measure"] in ("stability", "accuracy"):
                names = list(row)[: list(row).index("kind")]
                line = lines.setdefault(", ".join(f"{name} {row[name]:g}" for name in names), [])
                line.append(f"{row['measure']} {row['mean']:.3f} ({row['min']:.3f} to {row['max']:.3f})")
        summary = [f"{setting}: {', '.join(figures)}" for setting, figures in lines.items()]
        return "\n".join(
            [*summary, "Setting {setting} with seed {seed} puts ".format(**self.chosen) + str(self.assignments)]
        )

    def __repr__(self) -> str:
        return f"<sweep of {sum(row['kind'] == 'ensemble' for row in self.rows)} ensembles>"
