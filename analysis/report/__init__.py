"""The report: one HTML file that needs no network and runs no script.

Read `sections`, the page that all reports share, and then the report of one command:

- `page` is that of `thali run`. `focus` picks the cells to draw in full, and `structure` picks their pictures.
- `fitting`, with `fitting_charts` and `fitting_pictures`, is that of `thali fit`. The others are `recovery` and
  `sensitivity`.
- `groups` adds the sections on covariates and model frequencies to a fit's, and `power` adds its own to a recovery's.

A run's figures are in `responses`, `arguments`, `choices`, `targets`, `effects`, `validation`, `grid`, `sampling` and
`cost`, and its pictures of data in `learned`, `matrices`, `trees`, and `forms` with `graphs`. All of them draw on
`canvas`, `pictures` and `text`.

Every figure is a `canvas.Drawing` among a section's values, where `names` finds it for export. `twins` draws in
Matplotlib what the page itself draws in HTML.
"""

from thali.analysis.report.page import render_report
from thali.analysis.report.sections import Card, Section, render_page

__all__ = ["Card", "Section", "render_page", "render_report"]
