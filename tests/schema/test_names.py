from collections import Counter
from importlib import import_module
from pkgutil import iter_modules

from glassgraph import schema


def test_no_result_type_hides_another_of_the_same_name():
    modules = [import_module(f"glassgraph.schema.{found.name}") for found in iter_modules(schema.__path__)]
    types = {value for module in modules for value in vars(module).values() if isinstance(value, type)}
    names = Counter(kind.__name__ for kind in types if issubclass(kind, schema.Result))
    assert names.most_common(1)[0][1] == 1
    assert all(issubclass(getattr(schema, name), schema.Result) for name in names)
