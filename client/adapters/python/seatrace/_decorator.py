"""`region` as a decorator. It is loaded at the first use, as `inspect` is slow to import."""

import functools
import inspect
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from typing import Any


def decorate(region: AbstractContextManager[Any], function: Callable[..., Any]) -> Any:
    def call(*arguments: Any, **keywords: Any) -> Any:
        with region:
            return function(*arguments, **keywords)

    def iterate(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        with region:
            return (yield from function(*arguments, **keywords))

    async def wait_for(*arguments: Any, **keywords: Any) -> Any:
        with region:
            return await function(*arguments, **keywords)

    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(decorate(region, function.__func__))
    if inspect.isasyncgenfunction(function) or inspect.isclass(function):
        raise TypeError("region cannot decorate a class or an asynchronous generator; use `with region(...)` inside it")
    if inspect.iscoroutinefunction(function):
        return functools.wraps(function)(wait_for)
    return functools.wraps(function)(iterate if inspect.isgeneratorfunction(function) else call)
