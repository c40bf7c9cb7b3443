"""What a model returned, checked and laid out as rows of the store's tables."""

from collections.abc import Iterable, Iterator

import numpy as np

from thali.core.validate import require_choice
from thali.model import Arrays, ClusterGraph, Features, Partitions, Posterior, Prediction
from thali.pipeline.store.schemas import Rows

_ROW_BYTES = 64
_STEP_COLUMNS = {"object": int, "ess": float, "resampled": bool, "log_evidence": float}


def posterior_rows(key: str, posterior: Posterior, objects: int) -> Rows:
    require_choice("Posterior.method", posterior.method, ("chain", "particles", "exact"))
    traces = [(key, str(name), _vector(name, values), False) for name, values in posterior.traces.items()]
    estimates = [(key, str(name), np.array([value], float), True) for name, value in posterior.estimates.items()]
    features = [(0, posterior.best_features), *enumerate(posterior.feature_draws, 1)]
    steps = [map(kind, posterior.steps[name]) for name, kind in _STEP_COLUMNS.items()] if posterior.steps else []
    partitions = [(0, posterior.best_partitions), *enumerate(posterior.partition_draws, 1)]
    return {
        "draws": traces + estimates,
        "features": [(key, draw, *row) for draw, found in features if found for row in _features(found, objects)],
        "moves": [(key, str(name), int(tried), int(taken)) for name, (tried, taken) in posterior.moves.items()],
        "steps": [(key, step, *row) for step, row in enumerate(zip(*steps, strict=True))],
        "partitions": [(key, draw, *row) for draw, found in partitions for row in _partitions(found)],
        "forecasts": [(key, *row) for row in _forecasts(posterior.forecasts, objects)],
        "inner": [(key, str(name), _inner(name, values, objects)) for name, values in posterior.inner.items()],
        "efforts": [] if posterior.effort == (1, 1) else [(key, *map(int, posterior.effort))],
        "graphs": [(key, str(name), *_graph(name, graph, objects)) for name, graph in posterior.best_graphs.items()],
    }


def checked_prediction(prediction: Prediction, items: int) -> tuple[np.ndarray, np.ndarray]:
    """The log probabilities by item and draw, and each item's largest error."""
    if not isinstance(prediction, Prediction):
        raise TypeError(f"predict must return a thali.model.Prediction, not {type(prediction).__name__}")
    values = np.asarray(prediction.log_probability, float)
    if values.ndim != 2 or values.shape[1] != items or not len(values):
        raise ValueError(f"predict must give log probabilities of shape (draws, {items} items), not {values.shape}")
    if not (values < np.inf).all():
        raise ValueError("predict gave a log probability that is NaN or infinitely large")
    error = np.zeros(items) if prediction.error is None else np.broadcast_to(prediction.error, values.shape).max(axis=0)
    return np.ascontiguousarray(values.T), error.astype(float)


def checked_expectation(prediction: Prediction, items: int) -> Arrays:
    """Each item's mean and standard deviation over all draws: the variance is E[sd²] + Var[mean]."""
    if prediction.mean is None:
        return {}
    mean = np.asarray(prediction.mean, float)
    sd = np.asarray(0.0 if prediction.sd is None else prediction.sd, float)
    if mean.ndim != 2 or mean.shape[1] != items or not len(mean):
        raise ValueError(f"predict must give means of shape (draws, {items} items), not {mean.shape}")
    if not (np.isfinite(mean).all() and (sd >= 0).all()):
        raise ValueError("predict gave a mean that is not finite, or an sd that is negative or NaN")
    return {"mean": mean.mean(0), "sd": np.sqrt(np.broadcast_to(sd**2, mean.shape).mean(0) + mean.var(0))}


def prediction_rows(key: str, seen: int | None, values: np.ndarray, error: np.ndarray) -> list[tuple]:
    return [(key, item, seen, draws, float(error[item])) for item, draws in enumerate(values)]


def size_of(rows: Rows) -> int:
    """About how many bytes the rows take in memory."""
    every = [row for table in rows.values() for row in table]
    arrays = sum(value.nbytes for row in every for value in row if type(value) is np.ndarray)
    return _ROW_BYTES * len(every) + arrays + sum(len(content) for *_, content in rows.get("states", ()))


def _vector(name: str, values: np.ndarray) -> np.ndarray:
    vector = np.ascontiguousarray(values, float)
    if vector.ndim != 1:
        raise ValueError(f"the trace {name} must have one value a draw, not the shape {vector.shape}")
    return vector


def _partitions(found: Partitions) -> Iterator[tuple[str, np.ndarray]]:
    for name, clusters in found.items():
        if np.ndim(clusters) != 1:
            raise ValueError(f"the partition {name} must have one cluster a member, not the shape {np.shape(clusters)}")
        yield str(name), np.ascontiguousarray(clusters, np.int32)


def _graph(name: str, graph: ClusterGraph, objects: int) -> tuple:
    if not np.shape(graph.clusters) == np.shape(graph.object_lengths) == (objects,):
        raise ValueError(f"the graph {name} must have a cluster and a length for each of the {objects} objects")
    if np.shape(graph.ends) != (len(graph.lengths), 2):
        raise ValueError(f"the graph {name} must have two ends and a length for each edge")
    clusters, sources, targets = (np.array(each, np.int32) for each in (graph.clusters, *np.transpose(graph.ends)))
    own, lengths = np.array(graph.object_lengths, float), np.array(graph.lengths, float)
    return clusters, own, sources, targets, lengths, int(graph.rows), float(graph.log_joint)


def _forecasts(forecasts: np.ndarray | None, objects: int) -> Iterable[tuple[int, np.ndarray]]:
    if forecasts is None:
        return ()
    values = np.asarray(forecasts, float)
    if values.ndim != 2 or len(values) != objects:
        raise ValueError(f"forecasts must be of shape ({objects} objects, levels), not {values.shape}")
    if not (values < np.inf).all():
        raise ValueError("a forecast is NaN or infinitely large")
    return enumerate(np.ascontiguousarray(values.T))


def _inner(name: str, values: np.ndarray, objects: int) -> np.ndarray:
    if np.shape(values) != (objects,):
        raise ValueError(f"the inner value {name} must be of shape ({objects} objects,), not {np.shape(values)}")
    return np.ascontiguousarray(values, float)


def _features(found: Features, objects: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    owners, images = np.ascontiguousarray(found.owners, np.int8), np.ascontiguousarray(found.images, np.float32)
    if len(owners) != len(images) or (len(owners) and owners.shape[1:] != (objects,)):
        raise ValueError(f"{len(images)} features of {objects} objects cannot have owners of shape {owners.shape}")
    return ((number, owners[number], images[number].ravel()) for number in range(len(owners)))
