"""Searches with SciPy for the smallest GPNPU that runs YOLO26n at 400 frames a second."""

from collections.abc import Sequence
from functools import cache

import gpnpu_sim
from scipy.optimize import differential_evolution

TARGET_FPS = 400
WORKLOAD = gpnpu_sim.load("yolo26n")


@cache
def simulate(rows: int, columns: int, ocm_mib: int) -> gpnpu_sim.Result:
    design = {"array.rows": rows, "array.cols": columns, "ocm.size": f"{ocm_mib}MiB"}
    return gpnpu_sim.run("qc_u", WORKLOAD, set=design)


def cost(point: Sequence[float]) -> float:
    """The area in mm². A design that is too slow costs more than any that is not."""
    result = simulate(*map(int, point))
    if result.fps < TARGET_FPS:
        return 1000 + TARGET_FPS - result.fps
    return float(result.area.total_mm2)


def main() -> None:
    found = differential_evolution(
        cost,
        bounds=[(8, 48), (8, 48), (1, 16)],
        integrality=[True, True, True],
        popsize=6,
        maxiter=12,
        seed=1,
    )
    rows, columns, ocm_mib = map(int, found.x)
    best = simulate(rows, columns, ocm_mib)
    print(f"{rows}x{columns} PEs and {ocm_mib} MiB of OCM:", end=" ")
    print(f"{best.fps:.0f} FPS in {best.area.total_mm2:.1f} mm², after {found.nfev} tries")


if __name__ == "__main__":
    main()
