"""The columns of the tables that `thali fit` and `thali recover` write."""

from collections.abc import Mapping, Sequence

import pandas as pd
import pyarrow as pa

from thali.analysis.schemas import REAL, TEXT, WHOLE
from thali.core.study import BETWEEN, WITHIN


def _schema(texts: str, wholes: str, reals: str, more_texts: str = "") -> pa.Schema:
    kinds = [(texts, TEXT), (wholes, WHOLE), (reals, REAL), (more_texts, TEXT)]
    return pa.schema([(name, kind) for names, kind in kinds for name in names.split()])


_ESTIMATE, _POOLED = "estimate low high", "pooled_estimate pooled_low pooled_high pooled_effective_draws"
_TRUST = "maximum_likelihood estimate_mcse prior_share simulation_share effective_draws"
_SCORES = (
    "held_out_log_likelihood pooled_held_out_log_likelihood group_held_out_log_likelihood "
    "chance baseline baseline_usual baseline_last baseline_recent noise_ceiling log_likelihood aic bic log_evidence "
    "held_out_error log_likelihood_error log_evidence_error shared_error"
)
_CHECK = "observed predicted low high"
SCHEMAS = {
    "estimates": _schema("model participant parameter", "", f"{_ESTIMATE} {_POOLED} {_TRUST}", "verdict"),
    "draws": _schema("model participant parameter", "", "").append(pa.field("values", pa.list_(REAL))),
    "group_estimates": _schema(
        "model parameter",
        "",
        f"{_ESTIMATE} typical typical_low typical_high people_low people_high {_TRUST}",
        "verdict",
    ),
    "comparison": _schema("model participant", "n_held_out n_parameters", f"{_SCORES} posterior_probability", "method"),
    "models": _schema(
        "model",
        "n_held_out n_parameters n_best n_participants n_fresh_points",
        f"{_SCORES} behind_best behind_best_low behind_best_high behind_best_error "
        "group_log_likelihood group_aic group_bic emulation_error person_error undefined_share",
        "method withheld verdict",
    ),
    "model_frequencies": _schema(
        "model",
        "",
        "frequency low high exceedance protected_exceedance omnibus_risk "
        "variational_frequency variational_protected_exceedance",
    ),
    "coefficients": _schema(
        "model parameter term",
        "n_participants",
        f"{_ESTIMATE} probability_positive effect_size effect_size_low effect_size_high effective_draws",
    ),
    "coefficient_draws": _schema("model parameter term", "", "").append(pa.field("values", pa.list_(REAL))),
    "parameter_contrasts": _schema(
        "model parameter contrast", "", f"{_ESTIMATE} probability_positive ratio ratio_low ratio_high"
    ),
    "typical_values": _schema("model parameter covariate level at", "", f"x {_ESTIMATE}"),
    "trials": _schema(
        "model participant session condition group item",
        "block trial",
        "x outcome response predicted residual log_probability",
    ),
    "optima": _schema("model settings", "n_seeds", "log_likelihood mcse emulated_log_likelihood", "verdict"),
    "points": _schema("model role parameter", "cell", "value log_likelihood"),
    "checks": _schema("model participant", "bin n", _CHECK),
    "learning_curves": _schema("model group", "block n", _CHECK),
    "item_means": _schema("model condition item", "n", _CHECK),
    "fitted_features": _schema("model condition", "feature n_owners", "", "shifts").append(
        pa.field("image", pa.list_(REAL))
    ),
    "recovery": _schema("model participant parameter", "", f"true {_ESTIMATE} {_POOLED} {_TRUST}", "verdict"),
    "recovery_summary": _schema(
        "model parameter",
        "n n_informed",
        "bias bias_se rmse pearson_r spearman_rho coverage informed_coverage prior_only_coverage pooled_coverage width "
        "person_error",
        "verdict method",
    ),
    "confusion": _schema("criterion simulated fitted", "n", "share"),
    "power": _schema("model parameter term", "participants experiments", "effect power low high from_value to_value"),
}
RECOVERY_TABLES = ("recovery", "recovery_summary", "confusion", "power")
# Before the names of the columns that depend on the study or the model.
OWN_COLUMNS = ("chance.", "inner.", "cue.", BETWEEN, WITHIN)
FIT_TABLES = tuple(name for name in SCHEMAS if name not in RECOVERY_TABLES)


def gather(names: Sequence[str], parts: Sequence[Mapping[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    """Each named table, with all its columns, from whichever parts have rows for it."""
    gathered = {}
    for name in names:
        frames = [part[name] for part in parts if name in part and len(part[name])]
        frame = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
        gathered[name] = frame.reindex(columns=_schema_of(name, frame).names)
    return gathered


def _schema_of(name: str, frame: pd.DataFrame) -> pa.Schema:
    own = [column for start in OWN_COLUMNS for column in frame if column.startswith(start)]
    kinds = (REAL if frame[column].dtype.kind == "f" else TEXT for column in own)
    return pa.schema([*SCHEMAS[name], *zip(own, kinds, strict=True)])


def as_arrow(name: str, frame: pd.DataFrame) -> pa.Table:
    schema = _schema_of(name, frame)
    columns = (frame[field.name].astype(float if field.type == REAL else object) for field in schema)
    arrays = [pa.array(own, from_pandas=True).cast(field.type) for own, field in zip(columns, schema, strict=True)]
    return pa.table(arrays, schema=schema)
