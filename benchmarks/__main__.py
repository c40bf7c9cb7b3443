"""Measure speed, memory and accuracy, on an otherwise idle machine. All of it takes about an hour."""

import argparse
from pathlib import Path

from benchmarks import answers, demo, digits, fitting, groups, learners, mixtures, relations, scale, speed


def main() -> None:
    options: argparse.Namespace

    def run_digits(seed: int) -> None:
        if options.digits is None:
            print("\nThe digits were skipped: docs/findings/benchmarks.md says which file to give as --digits.")
        else:
            digits.digits(seed, options.digits, Path("runs/digits.png"))

    parts = {
        "digits": run_digits,  # first, so that the peak memory is its own
        "sweeps": speed.sweeps,
        "growth": speed.growth,
        "recovery": answers.recovery,
        "modes": answers.modes,
        "crosscat": lambda seed: mixtures.crosscat(seed, options.lace),
        "latent_cause": mixtures.latent_cause,
        "kinship": lambda seed: relations.kinship(seed, options.kinship),
        "fit": lambda seed: fitting.one_person(seed, options.six_types),
        "fit_growth": fitting.growth,
        "learners": learners.outside,
        "alcove": lambda seed: learners.alcove_on_six_types(seed, options.six_types),
        "groups": groups.many_people,
        "false_alarms": groups.false_alarms,
        "demo": demo.demo,
        "scale": lambda seed: scale.main(),
    }
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--seed", type=int, default=0, help="changes the simulated problems")
    parser.add_argument("--digits", type=Path, help="a CSV file of binarised digits")
    parser.add_argument("--lace", type=Path, metavar="PYTHON", help="an interpreter that has pylace")
    parser.add_argument("--kinship", type=Path, help="the path of alyawarra_ones.csv")
    parser.add_argument("--six-types", type=Path, help="the path of nosof94tld.rda")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is called {', '.join(sorted(unknown))}")
    if options.digits is not None and not options.digits.is_file():
        parser.error(f"{options.digits}: no such file")
    if options.lace is not None and not options.lace.is_file():
        parser.error(f"{options.lace}: no such file")
    for name, measure in parts.items():
        if name in options.parts or not options.parts:
            measure(options.seed)


main()
