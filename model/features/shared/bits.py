"""Binary images packed 64 pixels to a word, row by row, lowest bit first. Bits past the last pixel are always 0."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from thali.model.jit.decorators import inlined, intrinsic_or, kernel

ONE = np.uint64(1)


def pack(images: np.ndarray) -> np.ndarray:
    """(images, pixels) of 0 and 1 to (images, words)."""
    padded = np.zeros((len(images), -(-images.shape[1] // 64) * 64), np.uint8)
    padded[:, : images.shape[1]] = images
    return np.packbits(padded, axis=1, bitorder="little").view(np.uint64)


def unpack(words: np.ndarray, pixels: int) -> np.ndarray:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=1, count=pixels, bitorder="little")


def _plain_popcount(word: Any) -> int:
    count = 0
    while word:
        word &= word - ONE
        count += 1
    return count


def _plain_add_bits(counts: np.ndarray, start: int, word: Any) -> None:
    for i in range(64):
        counts[start + i] += word >> i & ONE


@intrinsic_or(_plain_popcount)
def popcount(typing: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # The empty assembly keeps LLVM from vectorising the caller's loop, which for a few words is slower.
        same = ir.FunctionType(args[0].type, [args[0].type])
        return builder.asm(same, "", "=r,0", [builder.ctpop(args[0])], side_effect=False)

    return types.int64(types.uint64), build


@intrinsic_or(_plain_add_bits)
def add_bits(typing: Any, counts: Any, start: Any, word: Any) -> Any:
    """counts[start + i] += bit i of the word, as one vector operation on 64 bytes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = ir.VectorType(ir.IntType(8), 64)
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        target = builder.bitcast(builder.gep(data, [args[1]]), lanes.as_pointer())
        octets = builder.bitcast(args[2], ir.VectorType(ir.IntType(8), 8))
        octet_of_lane = ir.Constant(ir.VectorType(ir.IntType(32), 64), [i // 8 for i in range(64)])
        bit_of_lane = ir.Constant(lanes, [1 << i % 8 for i in range(64)])
        masked = builder.and_(builder.shuffle_vector(octets, octets, octet_of_lane), bit_of_lane)
        bits = builder.zext(builder.icmp_unsigned("==", masked, bit_of_lane), lanes)
        builder.store(builder.add(builder.load(target, align=1), bits), target, align=1)

    return types.void(counts, types.int64, types.uint64), build


@inlined
def overlap(a: np.ndarray, b: np.ndarray) -> int:
    """How many pixels are on in both."""
    total = 0
    for w in range(len(a)):
        total += popcount(a[w] & b[w])
    return total


@inlined
def count_outside(a: np.ndarray, b: np.ndarray, limit: int) -> int:
    """How many pixels are on in a and off in b, counting only until that is over the limit."""
    total = 0
    for w in range(len(a)):
        total += popcount(a[w] & ~b[w])
        if total > limit:
            break
    return total


@inlined
def is_on(image: np.ndarray, pixel: int) -> bool:
    return (image[pixel >> 6] >> (pixel & 63)) & ONE == ONE


@inlined
def toggle(image: np.ndarray, pixel: int) -> None:
    image[pixel >> 6] ^= ONE << (pixel & 63)


@inlined
def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    """target[:] = source, without the overlap check that makes Numba's slice assignment slow to compile and run."""
    for i in range(len(source)):
        target[i] = source[i]


@inlined
def fill(target: np.ndarray, value: Any) -> None:
    for i in range(len(target)):
        target[i] = value


@kernel
def nth_on(image: np.ndarray, n: int) -> int:
    """The pixel that is the image's nth lit one, counting from 0."""
    w = 0
    while popcount(image[w]) <= n:
        n -= popcount(image[w])
        w += 1
    word = image[w]
    for _ in range(n):
        word &= word - ONE
    return 64 * w + popcount((word - ONE) & ~word)
