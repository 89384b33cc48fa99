"""The time that a figure and a report take, on simulated results."""

import tempfile
import time
from pathlib import Path

import mgraph

#: Columns, and the mean number of neighbours.
TABLES = [(10, 3), (30, 3), (78, 3), (78, 8), (200, 3), (1000, 3)]


def seconds(result: mgraph.Result, path: Path) -> str:
    started = time.process_time()
    try:
        result.save(path)
    except mgraph.MGraphError:
        return "too large"
    return f"{time.process_time() - started:.1f}"


def main() -> None:
    print("| Columns | Edges | SVG | Report |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        figure, report = Path(folder, "graph.svg"), Path(folder, "report.html")
        mgraph.plot_graph(mgraph.Graph([("a", "b")]), figure)
        for columns, degree in TABLES:
            data = mgraph.simulate(variables=columns, rows=2000, degree=degree, seed=0).data
            result = mgraph.discover(data, missing="testwise", max_depth=2, n_jobs=1)
            times = f"{seconds(result, figure)} | {seconds(result, report)}"
            print(f"| {columns:,} | {len(result.edges):,} | {times} |")


if __name__ == "__main__":
    main()
