"""Binary images packed 64 pixels to a word, row by row, lowest bit first. Bits past the last pixel are always 0."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from thali.model.jit.decorators import inlined, intrinsic_or, kernel

ONE = np.uint64(1)


def pack(images: np.ndarray) -> np.ndarray:
    """(images, pixels) to (images, words), with a bit set wherever the value is not 0."""
    octets = np.packbits(images != 0, axis=1, bitorder="little")
    padded = np.zeros((len(images), -(-images.shape[1] // 64) * 8), np.uint8)
    padded[:, : octets.shape[1]] = octets
    return padded.view(np.uint64)


def unpack(words: np.ndarray, pixels: int) -> np.ndarray:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=1, count=pixels, bitorder="little")


def _unvectorised(builder: Any, word: Any) -> Any:
    """Empty assembly keeps LLVM from vectorising the caller's loop, which for a few words is slower."""
    return builder.asm(ir.FunctionType(word.type, [word.type]), "", "=r,0", [word], side_effect=False)


def _plain_popcount(word: Any) -> int:
    count = 0
    while word:
        word &= word - ONE
        count += 1
    return count


def _plain_add_bits(counts: np.ndarray, start: int, word: Any) -> None:
    for i in range(64):
        counts[start + i] += word >> i & ONE


def _plain_funnel(low: Any, high: Any, start: Any) -> Any:
    offset = start & np.uint64(63)
    return low >> offset | high << ONE << (np.uint64(63) - offset)


@intrinsic_or(_plain_funnel)
def funnel(typing: Any, low: Any, high: Any, start: Any) -> Any:
    """The 64 bits of two words that begin at bit `start` mod 64 of the first."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = args[0].type
        shift = builder.module.declare_intrinsic("llvm.fshr", [word], ir.FunctionType(word, [word] * 3))
        return _unvectorised(builder, builder.call(shift, [args[1], args[0], args[2]]))

    return types.uint64(types.uint64, types.uint64, types.uint64), build


@intrinsic_or(_plain_popcount)
def popcount(typing: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _unvectorised(builder, builder.ctpop(args[0]))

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
def count_outside(a: np.ndarray, b: np.ndarray) -> int:
    """How many pixels are on in a and off in b."""
    total = 0
    for w in range(len(a)):
        total += popcount(a[w] & ~b[w])
    return total


@inlined
def lowest_on(word: np.uint64) -> int:
    return popcount((word - ONE) & ~word)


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
    return 64 * w + lowest_on(word)
