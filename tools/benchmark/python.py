"""Times the Python package. `make benchmark-python` runs it."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import lanewise

EMPTY = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry empty() { ret; }"
SAXPY = Path(__file__).parents[2] / "examples" / "saxpy.ptx"
LARGE = 1 << 22


def report(name: str, call: Callable[[], object], values: int = 0) -> None:
    """Prints the processor time of a call, or of each of its values."""
    call()
    calls, start = 0, time.process_time()
    while (seconds := time.process_time() - start) < 0.3:
        for _ in range(batch := 1 if values else 1000):
            call()
        calls += batch
    each = seconds / calls
    print(
        f"{name:24}",
        f"{1e9 * each / values:6.2f} ns a value" if values else f"{1e6 * each:6.2f} us",
    )


def main() -> None:
    empty, saxpy = lanewise.load(EMPTY).kernel(), lanewise.load(SAXPY).kernel()
    x, y = np.random.default_rng(0).standard_normal((2, LARGE), np.float32)
    few, fp6 = x[:8], lanewise.convert(x, "e2m3")
    packed = lanewise.pack(fp6, "e2m3")
    report("empty launch", lambda: empty.launch(block=1))
    report("saxpy of 8", lambda: saxpy.launch(8, 2.0, x, y, block=8))
    report("saxpy", lambda: saxpy.launch(LARGE, 2.0, x, y, grid=LARGE // 256, block=256), LARGE)
    report("convert 8 to e4m3", lambda: lanewise.convert(few, "e4m3"))
    report("convert to e4m3", lambda: lanewise.convert(x, "e4m3"), LARGE)
    report("the same by ml_dtypes", lambda: x.astype(lanewise.FORMATS["e4m3"]), LARGE)
    report("pack fp6", lambda: lanewise.pack(fp6, "e2m3"), LARGE)
    report("unpack fp6", lambda: lanewise.unpack(packed, "e2m3"), LARGE)


if __name__ == "__main__":
    main()
