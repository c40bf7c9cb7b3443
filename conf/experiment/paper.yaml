# Runs every study of Austerweil & Griffiths, each into a folder of its own.
experiments: [bars, squares, scenes, unitization, parts, category_bits, category_franchise, order, contiguity]
