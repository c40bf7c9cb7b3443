"""A run's paragraph of methods."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from thali.analysis.paper.bibliography import Bibliography
from thali.analysis.paper.fit_methods import fit_sentences, recovery_sentences
from thali.analysis.paper.paragraph import Paragraph
from thali.analysis.paper.sweep_methods import Choices, sensitivity_sentences, sweep_sentences
from thali.conf.catalogue import citations
from thali.pipeline.commands.sensitivity import stored_design
from thali.pipeline.commands.summarised import Summarised

UNFINISHED = "The search was stopped before it had ended, so the results are rough."
NOT_ALL_EXTENDED = "Some chains had not finished their next round, so their results are those of the round before."


def methods(out: Path) -> str:
    """A paragraph on how the run was made, with its settings, versions and citations. Its references follow it."""
    return methods_of(Summarised(out)).text_and_references


def methods_of(folder: Summarised) -> Paragraph:
    bibliography = Bibliography.of(citations())
    unfinished = [] if folder.manifest.is_whole else [NOT_ALL_EXTENDED if folder.manifest.extends else UNFINISHED]
    return Paragraph([*_sentences(folder, bibliography), *unfinished], bibliography)


def _sentences(folder: Summarised, bibliography: Bibliography) -> Iterator[str]:
    manifest = folder.manifest
    if manifest.verb == "run":
        return sweep_sentences(folder.run, folder.tables, _choices(folder), bibliography)
    if manifest.verb == "sensitivity":
        design, _ = stored_design(manifest)
        return sensitivity_sentences(folder.run, folder.tables, _choices(folder), design, bibliography)
    sentences = {"fit": fit_sentences, "recover": recovery_sentences}[manifest.verb]
    return sentences(manifest, folder.search, folder.responses, folder.tables, bibliography)


def _choices(folder: Summarised) -> Choices:
    """Only config.yaml has the settings that differ between swept groups. Without it, they go unmentioned."""
    try:
        described = yaml.safe_load((folder.store.out / "config.yaml").read_bytes())
        return [dict(choice) for choice in described["by_choice"]]
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        return []
