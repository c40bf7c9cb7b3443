"""Write trials.csv, in which 20 simulated participants learn two categories. No person took part.

Each is Anderson's rational model, written out here without Thali. truth.csv holds each one's true beta.
"""

import csv
import itertools
import math
import random
import sys
from pathlib import Path

ALPHA, LAPSE = 1.0, 0.05
BUGS = list(itertools.product(["small", "large"], ["red", "green"], ["spots", "stripes"]))
PROBLEMS = {"one feature": "AAAABBBB", "exclusive or": "AABBBBAA"}  # the category of each bug


def weight(cluster, bug, beta):
    """The cluster's prior weight times its probability of this bug, whose last feature is its category."""
    matches = [sum(member[i] == value for member in cluster) for i, value in enumerate(bug)]
    return (len(cluster) or ALPHA) * math.prod(sorted((m + beta) / (len(cluster) + 2 * beta) for m in matches))


def learn(problem, beta, rng):
    """Twenty blocks of all eight bugs. The learner answers, is told the category, and files the bug in a cluster."""
    clusters = [[]]  # the last one is always empty, and stands for a new cluster
    for block in range(1, 21):
        for bug, category in rng.sample(list(zip(BUGS, PROBLEMS[problem], strict=True)), len(BUGS)):
            a, b = (sum(weight(cluster, (*bug, label), beta) for cluster in clusters) for label in "AB")
            response = "A" if rng.random() < (1 - LAPSE) * a / (a + b) + LAPSE / 2 else "B"
            yield block, *bug, category, response
            weights = [weight(cluster, (*bug, category), beta) for cluster in clusters]
            clusters[weights.index(max(weights))].append((*bug, category))
            if clusters[-1]:
                clusters.append([])


rng = random.Random(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
trials = [("participant", "problem", "block", "size", "colour", "pattern", "category", "response")]
truth = [("participant", "true_beta")]
for number, problem in zip(range(1, 21), itertools.cycle(PROBLEMS)):
    participant, beta = f"s{number:02}", rng.lognormvariate(0, 0.6)
    truth.append((participant, beta))
    trials += [(participant, problem, *trial) for trial in learn(problem, beta, rng)]

for name, rows in [("trials.csv", trials), ("truth.csv", truth)]:
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows(rows)
