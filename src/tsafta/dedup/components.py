"""Distributed connected components of records, with one partition of the edges in each task.

In each round, a task reads every edge that is incident to one of its records, and replaces them by
edges to the lowest record that they reach. Path lengths halve until each component is a star.
"""

from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np
import pyarrow as pa

from tsafta.core.task_context import TaskContext
from tsafta.dedup.minhash import MULTIPLIER
from tsafta.native.dtypes import Array, IndexArray
from tsafta.native.kernel import compile_helper, compile_kernel
from tsafta.runtime.shuffle import get_hash_buckets
from tsafta.runtime.stage import Stage

EDGES_SHUFFLE = "edges-{round_number}"
CHANGED_MARKER = "edges-changed-{round_number}"  # exists if another round is needed
COMPONENTS_SHUFFLE = "components"


def get_record_buckets(records: Array) -> Array:
    """Return the hash bucket of each record index."""
    return get_hash_buckets(records.astype(np.uint64) * np.uint64(MULTIPLIER))


def write_edges(task: TaskContext, task_index: int, records: Array, parents: Array) -> None:
    """Write the input of `build_component_stages`: edges from records to earlier records."""
    _write_round(task, 1, task_index, *_build_stars(records, parents))


def build_component_stages(task: TaskContext, title: str) -> Iterator[Stage]:
    """Yield stages until the edges converge. `load_components` reads the result."""
    for round_number in count(1):
        name = EDGES_SHUFFLE.format(round_number=round_number)
        partitions = task.shuffle.plan_partitions(name, min_count=1)
        if len(partitions) > 1:
            yield Stage(name, title, partial(_compress_paths, task, round_number), partitions)
        if not task.storage.exists(CHANGED_MARKER.format(round_number=round_number)):
            label_records = partial(_label_records, task, round_number)
            yield Stage(COMPONENTS_SHUFFLE, title, label_records, partitions)
            return


def load_components(task: TaskContext, shard_index: int) -> tuple[IndexArray, IndexArray]:
    """Return a shard's rows that have an edge, and the lowest record index of their components."""
    table = task.read_shard_shuffle(COMPONENTS_SHUFFLE, shard_index)
    rows = table["record"].to_numpy() - task.record_offsets[shard_index]
    return rows, table["component"].to_numpy()


def _write_round(
    task: TaskContext, round_number: int, task_index: int, records: Array, parents: Array
) -> None:
    """Write each edge to the buckets of both its endpoints."""
    edges = pa.table({"record": np.tile(records, 2), "parent": np.tile(parents, 2)})
    buckets = get_record_buckets(np.concatenate([records, parents]))
    task.write_shuffle(EDGES_SHUFFLE.format(round_number=round_number), task_index, edges, buckets)


def _read_round(task: TaskContext, round_number: int, buckets: range) -> tuple[Array, Array]:
    name = EDGES_SHUFFLE.format(round_number=round_number)
    edges = pa.concat_tables(task.read_shuffle(name, buckets))
    return edges["record"].to_numpy(), edges["parent"].to_numpy()


def _compress_paths(task: TaskContext, round_number: int, task_index: int, buckets: range) -> None:
    records, parents = _read_round(task, round_number, buckets)
    leaves, roots = _build_stars(records, parents)
    if not np.array_equal(roots[np.searchsorted(leaves, records)], parents):
        task.storage.write(CHANGED_MARKER.format(round_number=round_number), b"changed")
    _write_round(task, round_number + 1, task_index, leaves, roots)


def _label_records(task: TaskContext, round_number: int, task_index: int, buckets: range) -> None:
    leaves, roots = _build_stars(*_read_round(task, round_number, buckets))
    unique_roots = np.unique(roots)
    records, components = (np.concatenate([nodes, unique_roots]) for nodes in (leaves, roots))
    record_buckets = get_record_buckets(records).astype(int)
    is_local = (buckets.start <= record_buckets) & (record_buckets < buckets.stop)
    table = pa.table({"record": records[is_local], "component": components[is_local]})
    shard_indices = task.get_shard_indices(records[is_local])
    task.write_shuffle(COMPONENTS_SHUFFLE, task_index, table, shard_indices)


def _build_stars(records: Array, parents: Array) -> tuple[Array, Array]:
    """Return every node except the lowest of each component, in ascending order, and its root."""
    nodes, node_indices = np.unique(np.concatenate([records, parents]), return_inverse=True)
    roots = np.arange(len(nodes))
    _union_edges(roots, node_indices[: len(records)], node_indices[len(records) :])
    is_leaf = roots != np.arange(len(nodes))
    return nodes[is_leaf], nodes[roots[is_leaf]]


@compile_helper
def _find_root(parents: IndexArray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@compile_kernel
def _union_edges(parents: IndexArray, left_nodes: IndexArray, right_nodes: IndexArray) -> None:
    """Point each node at the lowest node of its component, by union-find with path halving."""
    for edge in range(len(left_nodes)):
        left, right = _find_root(parents, left_nodes[edge]), _find_root(parents, right_nodes[edge])
        parents[max(left, right)] = min(left, right)
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]
