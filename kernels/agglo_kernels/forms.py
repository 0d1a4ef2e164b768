"""The table of input forms: for each, what it costs, how it is checked and which loop runs it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from agglo_kernels.algorithms.backend import Backend
from agglo_kernels.algorithms.plan import Plan, plan_dense
from agglo_kernels.errors import InputError
from agglo_kernels.events import Steps
from agglo_kernels.graph import connectivity, distance_list
from agglo_kernels.options import Options
from agglo_kernels.point_forms import BITS_FORM, bits_memory, check_bits, sparse_memory
from agglo_kernels.prepare.intake import DENSE, Outline
from agglo_kernels.prepare.sparse import SPARSE_FORM, check_sparse
from agglo_kernels.prepare.validate import Problem, check
from agglo_kernels.runtime.memory import memory_needed


class Form(NamedTuple):
    memory_needed: Callable[[Outline, Options], int]
    """The options are resolved. A server calls this before an upload, to refuse wrong parts too."""
    check: Callable[[Any, Options, Any, bool], Steps[Problem]]
    """From the input, the resolved options, the weights and whether the metric is a default."""
    plan: Callable[[Backend, Problem], Steps[Plan]]
    has_points: bool = False
    """`transform` makes points of it, so it has a matrix of distances."""
    on_gpu: bool = False
    """It can run on a GPU, and on Dask."""
    in_order: bool = False
    """Its loop gives the merges in their final order, in which heights may fall."""


_LIST = Form(distance_list.memory_needed, distance_list.check, distance_list.plan)
FORMS = {
    DENSE: Form(memory_needed, check, plan_dense, has_points=True, on_gpu=True),
    connectivity.CONNECTIVITY: Form(
        connectivity.memory_needed, connectivity.check, connectivity.plan, in_order=True
    ),
    distance_list.DISTANCE_LIST: _LIST,
    distance_list.DISTANCE_LIST_BY_SIZE: _LIST,
    BITS_FORM: Form(bits_memory, check_bits, plan_dense, has_points=True, on_gpu=True),
    SPARSE_FORM: Form(sparse_memory, check_sparse, plan_dense, has_points=True),
}


def form_named(name: str) -> Form:
    if name not in FORMS:
        raise InputError(f"unknown form of input {name!r:.80}: use one of {', '.join(FORMS)}")
    return FORMS[name]
