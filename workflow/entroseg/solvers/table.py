"""The solvers by name. All take `(costs, beta, *, sweeps, initial, mask, spacing, observer)`."""

from collections.abc import Callable

from entroseg.solvers.annealing import anneal
from entroseg.solvers.hmrf_fcm import hmrf_fcm
from entroseg.solvers.icm import icm
from entroseg.solvers.mean_field import mean_field
from entroseg.solvers.problem import Solution
from entroseg.solvers.relaxation import relax

SOLVERS: dict[str, Callable[..., Solution]] = {
    "mean-field": mean_field,
    "anneal": anneal,
    "icm": icm,
    "relaxation": relax,
    "hmrf-fcm": hmrf_fcm,
}
