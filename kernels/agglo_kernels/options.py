"""The options of a job, their defaults and their checks."""

import math
import re
from dataclasses import dataclass
from numbers import Real

from agglo_kernels import linkages
from agglo_kernels.errors import InputError
from agglo_kernels.linkages import LINKAGE_TABLE, Linkage
from agglo_kernels.metrics import ALIASES, CODES, METRIC_TABLE, Metric

METHODS = tuple(linkage.name for linkage in LINKAGE_TABLE)
METRICS = (*(metric.name for metric in METRIC_TABLE), *ALIASES)
SCALES = ("standard", "minmax", "unit")
_KNOWN = (*METHODS, None)
_LINKAGES: dict[str | None, Linkage] = {linkage.name: linkage for linkage in LINKAGE_TABLE}
_DEVICE = re.compile(r"auto|cpu|cuda(:[0-9]{1,3})?")


@dataclass(frozen=True)
class Options:
    """What the caller asked for; None means the default."""

    method: str | None = None
    metric: str | None = None
    p: float | None = None
    scale: str | None = None
    device: str = "auto"
    missing: str | None = None
    """With "pairwise", NaN is a gap, and rows are compared on the columns that both have."""
    categorical: tuple[int, ...] = ()
    """Under gower, the columns whose numbers are codes of categories."""
    absent: float | str | None = None
    """For sparse distances: the distance of every pair that is not stored, or "skip"."""
    similarity: bool = False

    def resolved(self) -> "Options":
        """These options checked, with the method and metric filled in."""
        method = self.method if self.method in _KNOWN else _other_name(self.method)
        _check_choice("metric", self.metric, METRICS)
        _check_choice("scale", self.scale, SCALES)
        if not _DEVICE.fullmatch(str(self.device)):
            raise InputError(f"unknown device {self.device!r:.80}: use auto, cpu, cuda or cuda:N")
        metric = ALIASES.get(self.metric or "", self.metric or "euclidean")
        method = method or ("ward" if metric == "euclidean" and not self.missing else "average")
        geometric = _LINKAGES[method].geometric
        if geometric and metric not in ("euclidean", "precomputed"):
            raise InputError(
                f"{method} linkage needs the euclidean or precomputed metric, not {metric}; "
                "single, complete, average and weighted take any metric"
            )
        if self.missing is not None:
            _check_pairwise(self, method if geometric else None, metric)
        if metric in ("gower", "haversine") and self.scale is not None:
            raise InputError(f"scale does not apply to the {metric} metric, which has its own")
        if metric == "precomputed" and self.scale is not None:
            raise InputError("scale applies to observations, not to precomputed distances")
        if self.categorical and metric != "gower":
            raise InputError(f"categorical applies to the gower metric only, not to {metric}")
        if (self.similarity or self.absent is not None) and metric != "precomputed":
            raise InputError(
                f"similarity and absent apply to the precomputed metric, not to {metric}"
            )
        given = self.missing, tuple(self.categorical), _absent(self.absent), bool(self.similarity)
        return Options(method, metric, _power(metric, self.p), self.scale, self.device, *given)

    @property
    def linkage(self) -> Linkage:
        """The row of the method. This and the next are for resolved options."""
        return _LINKAGES[self.method]

    @property
    def metric_properties(self) -> Metric:
        """The row of the metric, or of the quicker one that equals it for this p."""
        named = METRIC_TABLE[CODES[self.metric or ""]]
        if self.p is None:
            return named
        return next((m for m in METRIC_TABLE if m.degree == 1 and m.box_power == self.p), named)


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value is not None and not (isinstance(value, str) and value in choices):
        raise InputError(f"unknown {name} {value!r:.80}: use one of {', '.join(choices)}")


def _other_name(method: object) -> str:
    name = str(method).lower()
    if name == "ward.d":
        raise InputError(
            "R's ward.D is Ward's method only on squared distances: use ward (ward.D2)"
        )
    _check_choice("method", linkages.ALIASES.get(name, method), METHODS)
    return linkages.ALIASES[name]


def _check_pairwise(options: Options, geometric_method: str | None, metric: str) -> None:
    _check_choice("missing", options.missing, ("pairwise",))
    if geometric_method:
        raise InputError(
            f"{geometric_method} linkage needs whole rows; with pairwise gaps, "
            "use single, complete, average or weighted"
        )
    if not METRIC_TABLE[CODES[metric]].takes_gaps or options.scale == "unit":
        needs = "unit scaling" if options.scale == "unit" else f"the {metric} metric"
        raise InputError(
            f"{needs} needs whole rows, so it cannot go with pairwise gaps: "
            "drop or fill the rows that have them"
        )


def _power(metric: str, p: object) -> float | None:
    if metric != "minkowski":
        if p is not None:
            raise InputError(f"p applies to the minkowski metric only, not to {metric}")
        return None
    if p is None:
        return 2.0
    if not isinstance(p, Real) or math.isnan(p) or float(p) < 1:
        raise InputError(f"p must be a number of at least 1, not {p!r:.80}")
    return float(p)


def _absent(absent: object) -> float | str | None:
    if absent is None or (isinstance(absent, str) and absent == "skip"):
        return absent
    if not (isinstance(absent, Real) and float(absent) >= 0):
        raise InputError(f'absent must be a distance or "skip", not {absent!r:.80}')
    return float(absent)
