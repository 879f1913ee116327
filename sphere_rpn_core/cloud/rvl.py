"""RVL, the lossless code for depth images (Wilson, 2017) that the `compressedDepth` transport offers beside PNG.

Runs of empty and of filled pixels alternate, and a filled pixel is stored as its difference from the one before.
Each number is written three bits at a time, lowest first, in nibbles whose top bit says that more follow.
"""

import numpy as np

from ..errors import InputError
from ..util.arrays import Array
from ..util.jit import inlined, kernel
from .checks import refuse_too_many

_SIZE_BYTES = 8
_MAX_BITS = 33  # of one number


def decode_rvl(data: Array) -> Array:
    """(height, width) uint16, from bytes that start with the width and the height."""
    if len(data) < _SIZE_BYTES:
        raise InputError("an RVL depth image is cut short")
    words = data[: len(data) // 4 * 4].view("<u4").copy()
    width, height = map(int, words[:2])
    refuse_too_many(width * height)
    pixels = np.zeros(width * height, np.uint16)
    if not _expand(words[2:], pixels):
        raise InputError("an RVL depth image is damaged or cut short")
    return pixels.reshape(height, width)


@inlined
def _number(words: Array, position: int) -> tuple[int, int]:
    """The number at a position that counts nibbles, or -1 if there is none, and the position after it."""
    value = 0
    shift = 0
    while position < 8 * len(words) and shift < _MAX_BITS:
        nibble = np.int64(words[position >> 3]) >> (28 - 4 * (position & 7))
        position += 1
        value |= int(nibble & 7) << shift
        if nibble & 8 == 0:
            return value, position
        shift += 3
    return -1, position


@kernel
def _expand(words: Array, pixels: Array) -> bool:
    position = 0
    done = 0
    value = 0
    while done < len(pixels):
        empty, position = _number(words, position)
        filled, position = _number(words, position)
        if empty < 0 or filled < 0 or done + empty + filled > len(pixels):
            return False
        for index in range(done + empty, done + empty + filled):
            zigzag, position = _number(words, position)
            if zigzag < 0:
                return False
            value += (zigzag >> 1) ^ -(zigzag & 1)
            pixels[index] = value
        done += empty + filled
    return True
