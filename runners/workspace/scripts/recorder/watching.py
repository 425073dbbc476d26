"""Puts the recorder in front of a package's functions, autograd Functions and PyTorch operators."""

import functools
import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

from .arguments import NO_PRODUCT
from .noting import Recorder, Target, is_compiling
from .tables import put_wrappers_in_tables

_PYTORCHS_OWN = (
    "aten",
    "prims",
    "c10d",
    "_c10d_functional",
    "_dtensor",
    "inductor",
    "quantized_decomposed",
)
_LEFT_ALONE = ("triton", "torch", "typing", "cutlass", "jax")  # the makers of other callables


def start(modules: list[str], folder: str) -> None:
    sys.meta_path.insert(0, _Watcher(modules, Recorder(folder)))


class _Watched:
    """Stands for a callable that is no Python function, with all of its attributes."""

    def __init__(self, function: Callable[..., Any], call: Callable[..., Any]) -> None:
        self.__wrapped__, self._call, self.__doc__ = function, call, function.__doc__
        self.__module__ = getattr(function, "__module__", "")

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._call(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __reduce__(self) -> Any:
        return str(self.__name__)


class _AfterLoading(Loader):
    def __init__(self, loader: Any, then: Callable[[ModuleType], None]) -> None:
        self._loader, self._then = loader, then

    def create_module(self, spec: ModuleSpec) -> Any:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._then(sys.modules.get(module.__spec__.name, module))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)


class _Watcher:
    def __init__(self, packages: list[str], recorder: Recorder) -> None:
        self._packages, self._recorder = packages, recorder
        self._wrappers: dict[int, Any] = {}  # by the id of a function, and by their own
        self._registered_by: dict[str, str | None] = {}  # each PyTorch operator's module, if ours

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "torch" and not self._is_ours(name):
            return None
        self._note_operators(None)
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if self._is_ours(name):
                    self._recorder.note_import(name)
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _AfterLoading(
                        spec.loader, self._watch_torch if name == "torch" else self._watch
                    )
                return spec
        return None

    def _is_ours(self, module: object) -> bool:
        name = f"{module}."
        packages = (each for each in self._packages if name.startswith(f"{each}."))
        return any(not NO_PRODUCT.search(name[len(each) : -1]) for each in packages)

    def _watch(self, module: ModuleType) -> None:
        self._note_operators(module.__name__)
        for name, value in list(vars(module).items()):
            if not name.startswith("__") and self._is_function(value, module):
                if id(value) not in self._wrappers:
                    wrapper = self._wrapper_of(value, module, name)
                    self._wrappers[id(value)] = self._wrappers[id(wrapper)] = wrapper
                setattr(module, name, self._wrappers[id(value)])
        put_wrappers_in_tables(module, self._wrappers)

    def _is_function(self, value: Any, module: ModuleType) -> bool:
        if isinstance(value, type | ModuleType) or not callable(value):
            return False
        if isinstance(value, FunctionType):
            return self._is_ours(value.__module__)
        if type(value).__module__.startswith(_LEFT_ALONE):
            return False
        # An extension may not know its package's name, or its own.
        is_compiled = not str(getattr(module, "__file__", "")).endswith(".py")
        has_name = isinstance(getattr(value, "__name__", None), str)
        return has_name and (is_compiled or self._is_ours(getattr(value, "__module__", None)))

    def _wrapper_of(self, function: Any, module: ModuleType, name: str) -> Any:
        def call(*arguments: Any, **keywords: Any) -> Any:
            if is_compiling():  # first, since torch.compile cannot trace a look at the stack
                return function(*arguments, **keywords)
            # A private helper may rely on what its callers have made sure of.
            if name.startswith("_") and self._is_ours(
                sys._getframe(depth).f_globals.get("__name__")
            ):
                return function(*arguments, **keywords)
            return self._recorder.call(target, function, arguments, keywords)

        # torch.compile allows each code object only a few graphs, so no two wrappers share one.
        call.__code__ = call.__code__.replace(co_name=name)
        depth = 1 if isinstance(function, FunctionType) else 2
        wrapper = functools.wraps(function)(call) if depth == 1 else _Watched(function, call)
        # TorchScript would read the function's source with the wrapper's globals.
        vars(wrapper).setdefault("__prepare_scriptable__", lambda: function)
        target = Target(name, function, lambda: (self._shortest_name(wrapper, module, name), []))
        return wrapper

    def _shortest_name(self, value: object, module: ModuleType, name: str) -> str:
        """The public one, which is the likeliest to last."""
        ours = (
            key
            for key, each in list(sys.modules.items())
            if self._is_ours(key) and vars(each).get(name) is value
        )
        return f"{min(ours, key=lambda key: (key.count('.'), key), default=module.__name__)}:{name}"

    def _watch_torch(self, torch: ModuleType) -> None:
        apply, targets = torch.autograd.Function.apply.__func__, dict[Any, Target]()

        def watched_apply(kind: Any, *arguments: Any, **keywords: Any) -> Any:
            if not self._is_ours(kind.__module__):
                return apply(kind, *arguments, **keywords)
            if kind not in targets:
                targets[kind] = Target(
                    kind.__name__, kind.forward, lambda: self._entry_of(kind), is_autograd=True
                )
            return self._recorder.call(
                targets[kind], functools.partial(apply, kind), arguments, keywords
            )

        torch.autograd.Function.apply = classmethod(functools.wraps(apply)(watched_apply))
        for kind in (torch._ops.OpOverload, torch._ops.OpOverloadPacket):
            kind.__call__ = self._watched_operator(kind.__call__)
        self._note_operators(None)

    def _entry_of(self, kind: Any) -> tuple[str, list[str]]:
        if "." in kind.__qualname__:
            return f"{kind.__module__}:{kind.__qualname__}.apply", []
        return f"{self._shortest_name(kind, sys.modules[kind.__module__], kind.__name__)}.apply", []

    def _watched_operator(self, original: Any) -> Any:
        targets: dict[str, Target] = {}

        def call(operator: Any, /, *arguments: Any, **keywords: Any) -> Any:
            name = getattr(operator, "overloadpacket", operator)._qualified_op_name
            if not (module := self._registered_by.get(name)):
                return original(operator, *arguments, **keywords)
            if name not in targets:
                entry = f"torch:ops.{name.replace('::', '.')}"
                targets[name] = Target(name.partition("::")[2], operator, lambda: (entry, [module]))
            return self._recorder.call(
                targets[name], functools.partial(original, operator), arguments, keywords
            )

        return call

    def _note_operators(self, module: str | None) -> None:
        """New ones were registered by that module, or else by the one of ours that is loading."""
        list_names = getattr(
            getattr(sys.modules.get("torch"), "_C", None), "_dispatch_get_all_op_names", None
        )
        if list_names is None:
            return
        loading = (
            name
            for name, each in list(sys.modules.items())
            if self._is_ours(name)
            and getattr(getattr(each, "__spec__", None), "_initializing", False)
        )
        owner = module or max(loading, key=len, default=None)
        is_first = not self._registered_by
        for name in {each.partition(".")[0] for each in list_names()} - self._registered_by.keys():
            is_pytorchs = is_first or name.partition("::")[0] in _PYTORCHS_OWN
            self._registered_by[name] = None if is_pytorchs else owner
