"""How survival models of the first 48 hours and of whole stays do by time in the stay.

python -m benchmarks.whole_stays [STAYS] [TREES]

Both learn from one synthetic cohort, and are measured on another that is twice as large.
"""

import sys
import time

from models.cohort import Options
from models.cohort.moments import sample_moments
from models.synth import synthesize
from models.training.plan import Plan
from models.training.train import train
from models.training.whole_stays import by_time_in_stay

DAYS, TESTS = 7, 15


def main(stays: int = 3000, trees: int = 100) -> None:
    cohort = synthesize(stays, TESTS, 1, DAYS)
    unseen = sample_moments(synthesize(2 * stays, TESTS, 2, DAYS), Options())
    for whole in (False, True):
        began = time.process_time()
        plan = Plan.of("survival", options={"whole_stays": whole, "trees": trees}, holdout=0)
        model = train(plan, cohort).open("the model")
        print(f"whole_stays={whole}: trained in {time.process_time() - began:.0f} s of CPU")
        for row in by_time_in_stay(model, unseen):
            if row["predicted_over_observed"]:
                bands = row["calibration"]
                gap = sum(abs(band["predicted"] - band["observed"]) for band in bands) / len(bands)
                print(
                    "  from hour {from_hours:3}: {encounters:5} stays, predicted {predicted:.3f},"
                    " observed {observed:.3f}, calibration error {gap:.4f}, Brier {brier:.4f},"
                    " AUROC {auroc:.3f}".format(gap=gap, **row)
                )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]))
