"""Where to simulate next so that every person's posterior is well emulated, and how well it is."""

from collections.abc import Sequence

import numpy as np

from thali.analysis.fitting.emulation import Emulation
from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.person import Person
from thali.analysis.fitting.search import Point
from thali.analysis.fitting.surface import Surface, emulated

MOST_PLACES = 1200
RESPONSE_SETTINGS = 64
FEWEST_RELEVANT, REACH = 2, 4.0  # fresh points; and the nats below a posterior's usual height within which they count
GREATEST_ERROR = 1000.0


def next_points(emulation: Emulation, fits: Sequence[Fit], errors: np.ndarray, count: int) -> list[dict[str, float]]:
    """Among people's posterior draws, each in turn is the one whose simulation would lessen their errors the most.

    A person's squared error is spread over their draws in proportion to the emulator's variance there.
    """
    space, emulator, exact = emulation.candidate.space, emulation.emulator, emulation.candidate.exact
    if not space.model_dimensions:
        return [] if exact else [{}] * count
    neediest = np.argsort(-errors, kind="stable")[: MOST_PLACES // 4]
    each = min(MOST_PLACES // len(neediest), min(len(fit.z) for fit in fits))
    places = space.snapped(
        space.unit(np.vstack([fits[person].z[:each, : space.model_dimensions] for person in neediest]))
    )
    covariance = emulator.covariance(places)
    usual = covariance.diagonal().reshape(len(neediest), each).mean(1).clip(1e-12)
    weights = np.repeat((errors[neediest] ** 2 + 1e-6) / usual, each)
    chosen: list[dict[str, float]] = []
    for _ in range(count):
        variances = covariance.diagonal().clip(0) + emulator.noise
        best = np.argmax(weights @ covariance**2 / variances)
        covariance = covariance - np.outer(covariance[best], covariance[best]) / variances[best]
        setting = space.setting(places[best])
        if not (exact and setting in [*chosen, *(point.values for point in emulation.points)]):
            chosen.append(setting)
    return chosen


def verified_errors(
    emulation: Emulation, fresh: list[Point], people: Sequence[Person], fits: Sequence[Fit | None]
) -> np.ndarray:
    """For each person, in nats: how far their emulated log likelihood is from that of fresh simulations.

    It is the root mean square over the points that lie in or nearest to their posterior, and so includes those
    simulations' own noise. Few points may be near, so it is never given as less than the emulator's jackknife.
    """
    errors = np.array([fit.shared_error if fit else np.nan for fit in fits])
    if not fresh:
        return errors
    space, places = emulation.candidate.space, emulation.places(fresh)
    simulations = [emulated(emulation.simulated_at(point)) for point in fresh]
    for number, (person, fit) in enumerate(zip(people, fits, strict=True)):
        if fit is None:
            continue
        surface, draws = emulation.surface(person), space.unit(fit.z[:RESPONSE_SETTINGS])
        settings = np.tile(draws, (len(fresh), 1, 1))
        settings[..., : space.model_dimensions] = places[:, None]
        heights = surface.log_likelihood(np.vstack(list(settings))).reshape(len(fresh), -1)
        tops = heights.max(1)
        within = (tops > np.median(surface.log_likelihood(draws)) - REACH).sum()
        gaps = []
        for point in np.argsort(-tops, kind="stable")[: max(within, FEWEST_RELEVANT)]:
            simulated = Surface(surface.candidate, surface.scale, person, simulations[point])
            gaps.append(simulated.log_likelihood(settings[point, [heights[point].argmax()]])[0] - tops[point])
        squares = np.fmin(np.abs(gaps), GREATEST_ERROR) ** 2
        errors[number] = max(errors[number], np.sqrt(squares.mean()))
    return errors
