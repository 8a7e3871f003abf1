"""Remembers which keys were seen, in a fixed amount of memory, without keeping the keys."""

from hashlib import blake2b

# Each key sets 8 of 2**24 bits (2 MB). A full generation then has 4 false positives in a million.
_BITS_PER_KEY = 8
_BYTES_PER_INDEX = 3
_FILTER_BYTES = 2 ** (8 * _BYTES_PER_INDEX) // 8
KEYS_PER_GENERATION = 500_000


class BloomFilter:
    """An approximate set of at least the last `KEYS_PER_GENERATION` keys. It takes no memory before the first key.

    It keeps two generations and drops the older, because a filter that only grew would in the end match every key.
    """

    def __init__(self) -> None:
        self._generations: list[bytearray] = []
        self._added = 0

    def add(self, key: object) -> None:
        if self._added % KEYS_PER_GENERATION == 0:
            self._generations = [bytearray(_FILTER_BYTES), *self._generations[:1]]
        self._added += 1
        for index in _bit_indexes(key):
            self._generations[0][index // 8] |= 1 << index % 8

    def __bool__(self) -> bool:
        return self._added > 0

    def __contains__(self, key: object) -> bool:
        indexes = _bit_indexes(key) if self._generations else ()
        return any(all(bits[index // 8] >> index % 8 & 1 for index in indexes) for bits in self._generations)


def _bit_indexes(key: object) -> list[int]:
    """Return the bit positions for a key. They are the same in every process, unlike `hash()`, so that runs agree."""
    digest = blake2b(ascii(key).encode(), digest_size=_BITS_PER_KEY * _BYTES_PER_INDEX).digest()
    return [int.from_bytes(digest[at : at + _BYTES_PER_INDEX], "big") for at in range(0, len(digest), _BYTES_PER_INDEX)]
