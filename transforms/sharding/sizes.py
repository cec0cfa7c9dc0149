"""How many shards a split needs."""

import math

from transforms.config.settings import ShardSettings

SHARD_BYTES = 100_000_000
SHARD_EXAMPLES = 5_000


def shard_count(examples: int, size: int, shards: ShardSettings) -> int:
    if shards.count:
        return shards.count
    if shard_bytes := shards.size:
        return max(1, min(examples, math.ceil(size / shard_bytes)))
    return min(examples, max(math.ceil(size / SHARD_BYTES), math.ceil(examples / SHARD_EXAMPLES)))
