"""A foreach copy: many arrays, any dtypes and layouts, one launch."""

from .api import Plan, foreach_copy, plan
from .backends.compile_cache import CompileError
from .grouping import group_by_device_and_dtype

__all__ = ["CompileError", "Plan", "foreach_copy", "group_by_device_and_dtype", "plan"]
