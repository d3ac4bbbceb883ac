"""The core behind `awkward.ds`: each member returns its first argument, or describes them all."""

import awkward_contract


class Value2:
    pass


class Item:
    pass


class _Binding:
    def __getattr__(self, name):
        return lambda first, *rest: first

    def spill(self, *arguments):
        return " ".join(map(str, arguments))

    in_memory = spill

    def newer(self):
        return awkward_contract.Newer()


binding = _Binding()
