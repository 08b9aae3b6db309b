"""A strategy is a whole way to a front. These register as any plugin's would."""

from moframe.registry.hooks import hookimpl
from moframe.strategies.base import Strategy
from moframe.strategies.error_bound import ErrorBound
from moframe.strategies.given import Given
from moframe.strategies.largest_box import LargestBox
from moframe.strategies.population import WholePopulation
from moframe.strategies.uniform import Uniform
from moframe.strategies.widest_pair import WidestPair


@hookimpl
def moframe_strategies() -> dict[str, type[Strategy]]:
    return {
        "given": Given,
        "uniform": Uniform,
        "largest-box": LargestBox,
        "error-bound": ErrorBound,
        "widest-pair": WidestPair,
        "population": WholePopulation,
    }
