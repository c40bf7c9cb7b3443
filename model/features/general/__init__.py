"""The engine for any mix of parts: transformations of any kind, the contiguity prior, missing cells and label bits.

It holds a byte a pixel, so it is slower than the packed engine, which runs the models that it can.
"""
