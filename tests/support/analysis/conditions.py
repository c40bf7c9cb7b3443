from dataclasses import replace

from thali.core.objects import Objects
from thali.core.study import Condition


def condition_of(train, train_names, test=None, test_names=(), columns=(), targets=(), extends=None, **fields):
    """From arrays. The other fields are those of the objects or of the condition."""
    shared = {
        name: fields.pop(name) for name in ("kind", "labels", "categories", "domains", "relations") if name in fields
    }
    objects = Objects(train, train_names, columns=columns, targets=targets, **shared)
    items = None if test is None else replace(objects, values=test, names=test_names, labels=None, extends=extends)
    return Condition(objects, items, **fields)
