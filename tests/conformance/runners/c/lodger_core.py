"""The core of `lodger.ds`, and of its later release."""

import atexit

import lodger_contract as contract

names = {}
ended = []
atexit.register(ended.append, True)


class Token:
    live = 0

    def __init__(self):
        Token.live += 1

    def __del__(self):
        Token.live -= 1


class _Binding:
    def run(self, code):
        exec(code, names)
        return names.pop("result", None)

    def token(self):
        return Token()

    def describe(self, *arguments):
        return repr(arguments)

    def keep(self, kept, seen):
        names.update(kept=kept, seen=seen.ctypes.data)

    def lodge(self, complaint):
        raise complaint

    def for_another(self, token):
        return type(token) is Token

    def added(self):
        return contract.Mood.EAGER


names["Token"] = Token
lodger_binding = _Binding()
