"""The type of a fitted array, which a saved model holds as lists of finite numbers."""

from typing import Annotated, Any

import numpy as np


class _FromLists:
    """Tells pydantic how to read one, without importing it until a model is read."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_plain_validator_function(_array)


def _array(lists: Any) -> np.ndarray:
    array = np.array(lists)
    if array.dtype.kind not in "if" or not array.size or not np.isfinite(array).all():
        raise ValueError("it should be a table of finite numbers")
    return array.astype(float)


Array = Annotated[np.ndarray, _FromLists()]
